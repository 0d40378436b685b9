import { setTimeout as sleep } from 'node:timers/promises';
import { within } from '../async/deadline.js';
import { BroadcastError, messageOf } from '../errors.js';
import type { Settings } from '../settings.js';
import { createClient, duplicateNode, isCluster, type RedisClient, type RedisNodeClient } from './clients.js';
import { isMisconfiguration, redisFailure, unavailable } from './failures.js';
import { Link } from './link.js';
import type { RedisScript } from './script.js';
import type { Vitals } from './vitals.js';

const RETRY_MS = 25;

type Argument = string | number | Buffer;

/** The module's command connection, which an app may borrow. */
export class RedisConnection {
  /**
   * The ioredis client. It is reconnected for you, and fails a command at once while Redis is away. It is shared: do
   * not block, subscribe, `SELECT`, `WATCH` or close it.
   */
  readonly client: RedisClient;
  /** @internal */
  closed = false;
  private readonly link: Link<RedisClient>;
  private readonly ticks = new Set<() => void>();
  private timer?: NodeJS.Timeout;
  private upSince?: number;
  private downCause = 'not connected yet';

  constructor(
    private readonly settings: Settings,
    private readonly vitals: Vitals,
  ) {
    this.client = createClient(settings.endpoint, settings.timing);
    this.link = new Link(() => this.client, { onUp: () => this.onUp(), onDown: (cause) => this.onDown(cause) });
  }

  get connected(): boolean {
    return this.upSince !== undefined && this.client.status === 'ready';
  }

  /** How long the present connection has lasted; 0 without one. */
  get connectedMs(): number {
    return this.upSince === undefined ? 0 : performance.now() - this.upSince;
  }

  /** Sends commands once. Fails with a `BroadcastError`: at once while Redis is away, else in bounded time. */
  async send<T>(commands: (client: RedisClient) => Promise<T>): Promise<T> {
    if (!this.connected) throw unavailable(this.downCause);
    const { commandMs } = this.settings.timing;
    try {
      return await within(commandMs, commands(this.client), () => {
        throw unavailable(`no reply within ${commandMs} ms`, true);
      });
    } catch (error) {
      throw this.noted(redisFailure(error));
    }
  }

  /** Runs a script once, as `send` would. Keys are taken as given: pass them through `key` for the namespace. */
  run<Reply>(script: RedisScript<Reply>, keys: string[], args: Argument[] = []): Promise<Reply> {
    return this.send((client) => {
      const call = (command: string, body: string): Promise<unknown> =>
        client[script.options.binary ? 'callBuffer' : 'call'](command, [body, keys.length, ...keys, ...args]);
      return call('evalsha', script.sha).catch((error: unknown) => {
        if (!messageOf(error).startsWith('NOSCRIPT')) throw error;
        return call('eval', script.source);
      }) as Promise<Reply>;
    });
  }

  /** Puts the namespace before a key. */
  key(name: string): string {
    return this.settings.prefix + name;
  }

  /** @internal Repeats `attempt`, which must be safe to run twice, while Redis is unavailable and time is left. */
  async insist<T>(
    attempt: () => Promise<T>,
    deadline = performance.now() + this.settings.timing.commandMs,
  ): Promise<T> {
    let failure: BroadcastError | undefined;
    let inDoubt = false;
    while (performance.now() < deadline) {
      try {
        return await attempt();
      } catch (error) {
        failure = redisFailure(error);
        inDoubt ||= failure.inDoubt;
        if (failure.code !== 'REDIS_UNAVAILABLE' || this.closed) break;
        await sleep(RETRY_MS);
      }
    }
    failure ??= unavailable(this.connected ? 'too many commands are waiting' : this.downCause);
    throw new BroadcastError(failure.code, failure.message, { inDoubt });
  }

  /** @internal Runs `task` on each heartbeat and after each reconnect. While it fails, `part` is unhealthy. */
  everyHeartbeat(part: string, task: () => Promise<unknown>): () => void {
    let busy = false;
    const finish = (cause?: string): void => {
      busy = false;
      if (this.ticks.has(tick)) this.vitals.report(part, cause);
    };
    const tick = (): void => {
      if (busy) return;
      busy = true;
      task().then(
        () => finish(),
        (error: unknown) => finish(messageOf(error)),
      );
    };
    this.ticks.add(tick);
    return () => {
      this.ticks.delete(tick);
      this.vitals.report(part);
    };
  }

  /** @internal A client of its own, not yet connected, for the server that holds `key`. */
  async dial(key: string): Promise<RedisNodeClient> {
    const { client, settings } = this;
    if (!isCluster(client)) return createClient(settings.endpoint, settings.timing) as RedisNodeClient;
    const slot = await this.send(() => client.cluster('KEYSLOT', key));
    const owner = client.slots[slot]?.[0];
    const node = client.nodes('master').find(({ options }) => `${options.host}:${options.port}` === owner);
    if (!node) throw unavailable(`no Cluster primary serves slot ${slot}`);
    return duplicateNode(node, settings.timing);
  }

  /** @internal Waits for the first attempt, and throws only if the options can never work. */
  async open(): Promise<this> {
    const cause = await this.link.open();
    if (cause !== undefined && isMisconfiguration(cause)) {
      await this.close();
      throw this.misconfigured(cause);
    }
    this.timer = setInterval(() => this.tick(), this.settings.timing.heartbeatMs);
    return this;
  }

  /** @internal */
  misconfigured(cause: string): BroadcastError {
    const { address } = this.settings.endpoint;
    return new BroadcastError('INVALID_OPTIONS', `Cannot use Redis at ${address}; check its URL and ACL. ${cause}`);
  }

  /** @internal */
  async close(): Promise<void> {
    this.closed = true;
    this.upSince = undefined;
    this.downCause = 'the module has shut down';
    this.ticks.clear();
    clearInterval(this.timer);
    await this.link.close();
  }

  private tick(): void {
    if (this.connected) for (const tick of this.ticks) tick();
  }

  private onUp(): void {
    this.upSince = performance.now();
    this.vitals.report('commands');
    this.tick();
  }

  private onDown(cause: string): void {
    this.upSince = undefined;
    this.downCause = `${cause} (${this.settings.endpoint.address})`;
    this.vitals.report('commands', unavailable(this.downCause).message);
  }

  /** A demoted primary keeps its connections. Only a new one finds the successor, behind DNS or Sentinel. */
  private noted(failure: BroadcastError): BroadcastError {
    if (failure.message.includes('READONLY') && this.connectedMs > this.settings.timing.stallMs) this.link.drop();
    return failure;
  }
}
