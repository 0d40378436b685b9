/** A broadcast that the app published. */
export interface PublishedBroadcast {
  handlerName: string;
  payload: Record<string, unknown>;
  to?: string;
}

/** A message that the app published on a channel. Bytes that are not UTF-8 stay a Buffer. */
export interface ChannelMessage {
  channel: string;
  message: string | Buffer;
}

/** A job that the app pushed. */
export interface PushedJob {
  queue: string;
  job: unknown;
}

/** What the app has sent, in order. */
export class Records {
  readonly published: PublishedBroadcast[] = [];
  readonly channelMessages: ChannelMessage[] = [];
  readonly jobs: PushedJob[] = [];
  readonly deadLetters: PushedJob[] = [];
}
