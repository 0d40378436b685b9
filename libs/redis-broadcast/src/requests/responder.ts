import { Injectable } from '@nestjs/common';
import { logFailure, warnOf } from '../common/contain.js';
import { within } from '../common/deadline.js';
import { diagnostics, emit } from '../common/diagnostics.js';
import { Dispatcher } from '../handlers/dispatcher.js';
import { MessageFormat } from '../handlers/message-format.js';
import { Settings } from '../settings/settings.js';
import { PubSub } from '../stores/pubsub.js';
import { Subscriptions } from '../stores/subscriptions.js';
import {
  type CallerHeader,
  formatPacket,
  type Packet,
  parsePacket,
  replyChannel,
  requestChannel,
  type RequestHeader,
  type StreamState,
} from './packets.js';
import { ReplyStream } from './reply-stream.js';

/** Gives each request to this instance's handlers, and sends their replies to the caller. */
@Injectable()
export class Responder {
  private readonly running = new Map<string, { pattern: string; stream: ReplyStream }>();
  /** A caller that read the roster a moment ago may still expect this instance to handle these. */
  private readonly retired = new Set<string>();
  private stopped = false;

  constructor(
    private readonly settings: Settings,
    private readonly subscriptions: Subscriptions,
    private readonly pubsub: PubSub,
    private readonly format: MessageFormat,
    private readonly dispatcher: Dispatcher,
  ) {}

  async start(): Promise<void> {
    await this.subscriptions.subscribe('channel', requestChannel(this.settings), (bytes) => {
      try {
        const packet = parsePacket<CallerHeader>(bytes);
        if (packet) this.receive(packet);
      } catch (error) {
        logFailure('Reading a request', error);
      }
    });
  }

  /** Declines further requests. */
  stop(): void {
    this.stopped = true;
  }

  /** For patterns whose handlers are being removed. */
  retire(patterns: string[]): void {
    for (const pattern of patterns) this.retired.add(pattern);
  }

  /** Gives the running requests `ms` to end, and then ends them with an error. */
  async drain(ms: number, patterns?: string[]): Promise<void> {
    const streams = [...this.running.values()]
      .filter(({ pattern }) => patterns?.includes(pattern) ?? true)
      .map(({ stream }) => stream);
    await within(ms, Promise.all(streams.map(({ ended }) => ended)));
    for (const stream of streams) stream.abort('the instance is shutting down');
  }

  private receive({ header, readBody }: Packet<CallerHeader>): void {
    if (header.kind === 'request') this.run(header, readBody);
    else if (header.kind === 'keep') this.running.get(header.id)?.stream.keep();
    else if (header.kind === 'cancel') this.running.get(header.id)?.stream.cancel();
  }

  private run({ id, pattern, leaseMs }: RequestHeader, readMessage: () => string): void {
    const { settings, dispatcher } = this;
    const isHandled = dispatcher.handles(pattern);
    if (!isHandled && !this.retired.has(pattern)) return;
    const message = readMessage();
    const { payload, envelope } = this.format.decode(message);
    if (!envelope) throw new Error('it has no envelope');
    const { sender, replyTo, trace } = envelope;
    const send = (state: StreamState, body?: string): void => this.send(replyTo, id, state, body);
    if (this.stopped || !isHandled) return send({ sent: 0, end: 'declined' });

    const receivedAt = performance.now();
    const stream = new ReplyStream({ leaseMs, messageBytes: settings.limits.messageBytes, send });
    this.running.set(id, { pattern, stream });
    void stream.ended.then((status) => {
      this.running.delete(id);
      const ms = performance.now() - receivedAt;
      emit(diagnostics.handle, settings, { handlerName: pattern, id, isRequest: true, sender, status, ms });
    });
    dispatcher.dispatch(
      { handlerName: pattern, payload, id, sender, receivedAt, size: message.length, trace, request: stream },
      (outcome) => stream.settle(outcome),
    );
  }

  /** The caller finds out by itself if a packet is lost. */
  private send(caller: string, id: string, { sent, isReply, end }: StreamState, body?: string): void {
    const { processId, instanceId } = this.settings;
    const packet = formatPacket({ id, processId, instanceId, sent, isReply, end }, body);
    this.pubsub.publish(replyChannel(this.settings, caller), packet).catch(warnOf('Sending a reply'));
  }
}
