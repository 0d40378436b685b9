/** Where a message came from. Both names are without the namespace. */
export interface ChannelContext {
  channel: string;
  /** The pattern that matched; nothing for a plain subscription. */
  pattern?: string;
}

/** Gets text, or a Buffer with `binary: true`. It is called in order, but not awaited. */
export type ChannelListener<Message = string> = (message: Message, context: ChannelContext) => unknown;

/** The option that every call on `Channels` and `Keyspace` takes. */
export interface NamespaceOption {
  /** `false` takes names as they are, without the module's namespace. */
  namespace?: boolean;
}

/** The options of `subscribe`, `psubscribe` and their decorators. */
export interface SubscribeOptions<Binary extends boolean = boolean> extends NamespaceOption {
  /** Gives the listener a Buffer in place of UTF-8 text. */
  binary?: Binary;
  /** Called for each name. `count` is how many channels and patterns this instance then listens to. */
  onSubscribe?: (name: string, count: number) => unknown;
  onUnsubscribe?: (name: string, count: number) => unknown;
}
