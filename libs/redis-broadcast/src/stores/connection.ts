import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { BroadcastError, messageOf } from '../common/errors.js';
import type { HealthState } from '../common/health-state.js';
import type { Settings } from '../settings/settings.js';
import { redisFailure, unavailable } from './failures.js';

const RETRY_MS = 25;

/** Whether the stores can be reached, and the work that depends on that: retries and heartbeats. */
export abstract class Connection {
  protected downCause = 'not connected yet';
  private readonly ticks = new Set<() => void>();
  private readonly closing = new AbortController();
  private timer?: NodeJS.Timeout;

  constructor(
    protected readonly settings: Settings,
    protected readonly health: HealthState,
  ) {
    // Each pause listens.
    setMaxListeners(0, this.closing.signal);
  }

  get closed(): boolean {
    return this.closing.signal.aborted;
  }

  abstract get connected(): boolean;

  /** How long the present connection has lasted; 0 without one. */
  abstract get connectedMs(): number;

  /** From now until `close`. Before that, only work that somebody awaits keeps the process alive. */
  abstract keepProcessAlive(): void;

  /** Repeats `attempt`, which must be safe to run twice, while Redis is unavailable and time is left. */
  async retry<T>(attempt: () => Promise<T>, deadline = performance.now() + this.settings.timing.commandMs): Promise<T> {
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

  /** Ends early on `close`. */
  async pause(ms: number): Promise<void> {
    await sleep(ms, undefined, { signal: this.closing.signal }).catch(() => undefined);
  }

  /** Runs `task` on each heartbeat and after each reconnect. While it fails, `part` is unhealthy. It gives nothing if it has no work. */
  everyHeartbeat(part: string, task: () => Promise<unknown> | undefined): () => void {
    let [busy, isFailing] = [false, false];
    const finish = (cause?: string): void => {
      [busy, isFailing] = [false, cause !== undefined];
      if (this.ticks.has(tick)) this.health.report(part, cause);
    };
    const tick = (): void => {
      if (busy) return;
      const work = task();
      if (!work) return isFailing ? finish() : undefined;
      busy = true;
      work.then(
        () => finish(),
        (error: unknown) => finish(messageOf(error)),
      );
    };
    this.ticks.add(tick);
    this.timer ??= setInterval(() => this.tick(), this.settings.timing.heartbeatMs).unref();
    return () => {
      this.ticks.delete(tick);
      this.health.report(part);
    };
  }

  /** The error that fails a boot whose options can never work. */
  misconfigured(cause: string): BroadcastError {
    const { address } = this.settings.endpoint;
    return new BroadcastError('INVALID_OPTIONS', `Cannot use Redis at ${address}; check its URL and ACL. ${cause}`);
  }

  close(): Promise<void> {
    this.closing.abort();
    this.downCause = 'the module has shut down';
    this.ticks.clear();
    clearInterval(this.timer);
    return Promise.resolve();
  }

  protected tick(): void {
    if (this.connected) for (const tick of this.ticks) tick();
  }
}
