import { Injectable } from '@nestjs/common';
import { DocumentStore } from '../../stores/document-store.js';

const SLOW_MS = 100;

/** Redis's time, kept on this process's monotonic clock, so that overrides start and end together with Redis away. */
@Injectable()
export class RedisClock {
  /** Redis's time, less `performance.now()`. */
  private offset?: number;
  private syncedAt = -Infinity;
  private syncing?: Promise<void>;
  private readonly listeners = new Set<() => void>();

  constructor(private readonly documents: DocumentStore) {}

  get isSynced(): boolean {
    return this.offset !== undefined;
  }

  /** Until Redis has been asked, the wall clock's. */
  now(): number {
    return this.offset === undefined ? Date.now() : performance.now() + this.offset;
  }

  /** Asks the server that has `key`, unless the last answer is at most that old. One attempt. */
  async sync(key: string, maxAgeMs = 0): Promise<void> {
    if (this.isSynced && performance.now() - this.syncedAt < maxAgeMs) return;
    await (this.syncing ??= this.read(key).finally(() => (this.syncing = undefined)));
  }

  /** Calls `listener` when the clock has been put forward or back. Gives the function that ends this. */
  onCorrection(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  /** A reading may be off by as long as it took, and the first has no other to go by. */
  private async read(key: string): Promise<void> {
    const [wasSynced, startedAt] = [this.isSynced, performance.now()];
    await this.ask(key);
    if (!wasSynced && performance.now() - startedAt > SLOW_MS) await this.ask(key);
  }

  private async ask(key: string): Promise<void> {
    const askedAt = performance.now();
    const time = await this.documents.time(key);
    this.syncedAt = performance.now();
    const before = this.offset ?? Date.now() - this.syncedAt;
    // Redis read its clock at some point of the round trip, so a slow answer can correct only a large error.
    this.offset = Math.min(Math.max(before, time - this.syncedAt), time + 1 - askedAt);
    if (this.offset !== before) for (const listener of this.listeners) listener();
  }
}
