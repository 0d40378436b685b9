import { ClientProxy, type MsPattern, type ReadPacket, type WritePacket } from '@nestjs/microservices';
import { defer, firstValueFrom, mergeMap, type Observable } from 'rxjs';
import { BroadcastPublisher } from '../broadcast/publisher.js';
import type { WaitOptions } from '../handlers/types.js';
import { BroadcastError } from '../common/errors.js';
import type { FleetReport } from '../fleet/report.js';
import { Requester } from '../requests/requester.js';
import { payloadOf } from './data.js';
import { Host, type TransportSource, type TransportStatus } from './host.js';
import type { LinkEvents } from './link-events.js';

/** A `ClientProxy` whose `emit` is a broadcast, and whose `send` streams the replies of every instance. */
export class RedisBroadcastClient extends ClientProxy<LinkEvents> {
  private readonly host: Host;
  /** Each ends a `send` that is under way. */
  private readonly waiting = new Set<() => void>();

  constructor(source: TransportSource) {
    super();
    this.host = new Host(source);
  }

  override get status(): Observable<TransportStatus> {
    return this.host.status$;
  }

  /** Does not fail while Redis is down: the module keeps trying, and each call settles in bounded time. */
  connect(): Promise<void> {
    return this.host.open();
  }

  close(): Promise<void> {
    for (const interrupt of this.waiting) interrupt();
    return this.host.close();
  }

  override on<Event extends keyof LinkEvents, Listener extends LinkEvents[Event]>(
    event: Event,
    listener: Listener,
  ): void {
    this.host.listeners.add(event, listener);
  }

  /** The module's ioredis client, as `RedisConnection` lends it. */
  unwrap<T>(): T {
    return this.host.client as T;
  }

  /** Like `emit`, but waits for the instances that handle the pattern, and says who applied it. */
  emitAndWait(pattern: MsPattern, data: unknown, options: WaitOptions = {}): Promise<FleetReport> {
    const ask = (): Promise<FleetReport> => {
      const { name, payload } = this.broadcastOf({ pattern, data });
      return this.host.get(BroadcastPublisher).publishAndWait<string>(name, payload, options);
    };
    // The same steps as `emit` takes, so that neither overtakes the other.
    return firstValueFrom(defer(async () => this.connect()).pipe(mergeMap(ask)));
  }

  protected dispatchEvent<T>(packet: ReadPacket): Promise<T> {
    const { name, payload } = this.broadcastOf(packet);
    return this.host.get(BroadcastPublisher).publish<string>(name, payload) as Promise<T>;
  }

  protected publish(packet: ReadPacket, callback: (packet: WritePacket) => void): () => void {
    const { name, payload } = this.broadcastOf(packet);
    const replies = this.host
      .get(Requester)
      .send(name, payload)
      .subscribe({
        next: (response) => callback({ response }),
        error: (err: unknown) => callback({ err }),
        complete: () => callback({ isDisposed: true }),
      });
    const interrupt = (): void => {
      const message = `The client was closed while it waited for replies to "${name}".`;
      callback({ err: new BroadcastError('REDIS_UNAVAILABLE', message, { inDoubt: true }) });
    };
    this.waiting.add(interrupt);
    return () => {
      this.waiting.delete(interrupt);
      replies.unsubscribe();
    };
  }

  private broadcastOf({ pattern, data }: ReadPacket): { name: string; payload: object } {
    return { name: this.normalizePattern(pattern as MsPattern), payload: payloadOf(data) };
  }
}
