import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Observable, type Subscriber } from 'rxjs';
import { logFailure } from '../common/contain.js';
import { observePublish } from '../common/diagnostics.js';
import { Presence } from '../fleet/presence.js';
import { MessageFormat } from '../handlers/message-format.js';
import { Settings } from '../settings/settings.js';
import { Connection } from '../stores/connection.js';
import { unavailable, withFate } from '../stores/failures.js';
import type { Member } from '../stores/fleet-store.js';
import { PubSub } from '../stores/pubsub.js';
import { Subscriptions } from '../stores/subscriptions.js';
import { notHandled } from './errors.js';
import {
  type CallerHeader,
  formatPacket,
  parsePacket,
  replyChannel,
  type ReplyHeader,
  requestChannel,
} from './packets.js';
import { ReplyTally } from './reply-tally.js';

const KEEPS_PER_LEASE = 4;
/** A script would take longer to copy a larger request than the roster takes to read. */
const LONGEST_SENT_AT_ONCE = 16 * 1024;

interface Request {
  id: string;
  pattern: string;
  /** As it is published. */
  packet: string;
}

/** Sends a request to every instance that handles its pattern, and streams their replies. */
@Injectable()
export class Requester {
  private readonly waiting = new Map<string, ReplyTally>();
  private listening?: Promise<unknown>;
  private restoredAt = -Infinity;
  private isListening = false;
  private unsent = 0;
  /** Later requests wait for it, so that they stay in order if it has to be sent again. */
  private sendingAtOnce?: Promise<unknown>;

  constructor(
    private readonly settings: Settings,
    private readonly connection: Connection,
    private readonly subscriptions: Subscriptions,
    private readonly pubsub: PubSub,
    private readonly format: MessageFormat,
    private readonly presence: Presence,
  ) {
    subscriptions.onRestored(() => (this.restoredAt = performance.now()));
  }

  send(pattern: string, payload: object): Observable<unknown> {
    return new Observable((subscriber) => {
      this.ask(this.requestFor(pattern, payload), subscriber).catch((error: unknown) => subscriber.error(error));
    });
  }

  private requestFor(pattern: string, payload: object): Request {
    const { processId, timing } = this.settings;
    const { id, before, after } = this.format.encode(pattern, payload, {}, processId);
    // It has no place in the log.
    const message = `${before}0|0${after}`;
    const packet = formatPacket({ kind: 'request', id, pattern, leaseMs: timing.presenceMs }, message);
    return { id, pattern, packet };
  }

  /** The roster is read ahead of the request, so each instance in it is already listening. */
  private async handling(pattern: string): Promise<readonly Member[]> {
    const { presence, subscriptions, settings } = this;
    await this.listen();
    this.isListening = true;
    const list = (): Promise<void> =>
      this.connection.retry(async () => {
        if (!subscriptions.connected) throw unavailable('there is no link for the replies');
        await presence.beat();
      });
    await list();
    if (presence.incompleteMs > 0) await sleep(Math.min(presence.incompleteMs, settings.timing.reportMs)).then(list);
    const members = presence.roster.handling(pattern);
    if (members.length === 0) throw notHandled(pattern);
    return members;
  }

  private listen(): Promise<unknown> {
    return (this.listening ??= this.subscriptions
      .subscribe('channel', this.ownChannel, (bytes) => this.receive(bytes))
      .catch((error: unknown) => {
        this.listening = undefined;
        throw error;
      }));
  }

  private receive(bytes: Buffer): void {
    const packet = parsePacket<ReplyHeader>(bytes);
    const tally = packet && this.waiting.get(packet.header.id);
    if (!packet || !tally) return;
    try {
      const body = packet.readBody();
      tally.record(packet.header, body ? JSON.parse(body) : undefined);
    } catch (error) {
      logFailure('Reading a reply', error);
    }
  }

  private async ask(request: Request, subscriber: Subscriber<unknown>): Promise<void> {
    const { id, pattern } = request;
    subscriber.add(() => {
      if (this.waiting.get(id)?.isRunning) this.tell({ kind: 'cancel', id });
      this.waiting.delete(id);
    });
    const sending = this.sendTo(request, (members) => {
      if (!subscriber.closed) this.waiting.set(id, new ReplyTally(pattern, members, subscriber));
    });
    this.unsent++;
    await observePublish(this.settings, { handlerName: pattern, id, isRequest: true }, sending).finally(
      () => this.unsent--,
    );
    const tally = this.waiting.get(id);
    if (tally) subscriber.add(this.watch(id, tally));
  }

  /** `expect` comes before any reply can. */
  private async sendTo({ id, pattern, packet }: Request, expect: (members: readonly Member[]) => void): Promise<void> {
    const { presence } = this;
    const channel = requestChannel(this.settings);
    const known = presence.roster.handling(pattern);
    if (known.length > 0 && packet.length <= LONGEST_SENT_AT_ONCE && this.maySendAtOnce) {
      expect(known);
      this.sendingAtOnce = presence.publishIfCurrent(channel, packet);
      try {
        if (await this.sendingAtOnce) return;
      } catch (error) {
        throw withFate(error, `The message on "${channel}"`);
      }
      this.waiting.delete(id);
    } else await this.sendingAtOnce?.catch(() => undefined);
    expect(await this.handling(pattern));
    if (this.waiting.has(id)) await this.pubsub.publish(channel, packet);
  }

  private get maySendAtOnce(): boolean {
    const { presence, subscriptions, connection } = this;
    const isLinked = this.isListening && subscriptions.connected && connection.connected;
    return this.unsent === 0 && isLinked && presence.incompleteMs === 0 && !presence.roster.hasAbsences;
  }

  /** Keeps the instances' streams open, and notices those that fall silent. Gives the function that stops it. */
  private watch(id: string, tally: ReplyTally): () => void {
    const { reportMs, presenceMs, heartbeatMs } = this.settings.timing;
    const keep = (): void => {
      this.tell({ kind: 'keep', id });
      tally.dropSilent(performance.now() - presenceMs);
    };
    const timers = [
      setTimeout(() => tally.expire(), reportMs),
      setInterval(keep, presenceMs / KEEPS_PER_LEASE),
      setInterval(() => this.declineForDeparted(id, tally), heartbeatMs),
    ];
    return () => timers.forEach((timer) => clearTimeout(timer));
  }

  /**
   * An instance replies before it says goodbye. So one that has left with no reply never got the request, unless our
   * link has dropped since. We decline for it by way of Redis, so that any reply still under way arrives first.
   */
  private declineForDeparted(id: string, tally: ReplyTally): void {
    if (!this.subscriptions.connected || this.restoredAt > tally.startedAt) return;
    for (const processId of tally.unheard.filter((unheard) => this.presence.roster.left.includes(unheard))) {
      this.tell({ id, processId, instanceId: processId, sent: 0, end: 'declined' }, this.ownChannel);
    }
  }

  /** A packet that is lost is made up for by the next one, or by the end of the lease. */
  private tell(header: CallerHeader | ReplyHeader, channel = requestChannel(this.settings)): void {
    this.pubsub.publish(channel, formatPacket(header)).catch(() => undefined);
  }

  private get ownChannel(): string {
    return replyChannel(this.settings, this.settings.processId);
  }
}
