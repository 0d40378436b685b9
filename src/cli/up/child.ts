import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

const START_MS = 60_000;
const STOP_MS = 5000;

/**
 * A process of the local fleet. It runs in a process group of its own, so that Ctrl-C reaches only `up`, which stops the
 * gateways before Redis. It ends by itself when its channel to `up` closes, so that even a killed `up` leaves nothing.
 */
export class Child {
  /** Rejects when the process ends, for whatever reason. */
  readonly failed: Promise<never>;
  private readonly ended: Promise<unknown>;

  constructor(
    private readonly name: string,
    private readonly process: ChildProcess,
    private readonly hint: string,
  ) {
    this.ended = once(process, 'exit');
    this.failed = this.ended.then(() => Promise.reject(this.failure('has stopped')));
    this.failed.catch(() => undefined);
  }

  async waitUntil(isReady: () => Promise<boolean>, signal: AbortSignal): Promise<void> {
    const deadline = Date.now() + START_MS;
    while (!(await Promise.race([this.failed, isReady().catch(() => false)]))) {
      if (Date.now() > deadline) throw this.failure(`was not ready after ${START_MS / 1000} s`);
      await sleep(50, undefined, { signal });
    }
  }

  async stop(): Promise<void> {
    if (this.process.connected) this.process.disconnect();
    const timer = setTimeout(() => this.process.kill('SIGKILL'), STOP_MS);
    await this.ended.catch(() => undefined);
    clearTimeout(timer);
  }

  private failure(what: string): Error {
    return new Error(`${this.name} ${what}. ${this.hint}`);
  }
}
