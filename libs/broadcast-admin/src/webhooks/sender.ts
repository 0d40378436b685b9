import { setTimeout as sleep } from 'node:timers/promises';
import { Logger } from '@nestjs/common';
import type { ConfigStore, DocumentEvent, EventPage, EventQuery } from 'nestjs-redis-broadcast';
import type { WebhookOptions } from '../contract/api.js';
import { matcherOf } from '../operations/globs.js';
import { post } from './post.js';
import { LEASE_MS, type Progress, type ProgressStore, type Retry } from './progress.js';
import { isEcho } from '../contract/event-words.js';

const POLL_MS = 500;
const FIRST_RETRY_MS = 1000;
const LONGEST_WAIT_MS = 5 * 60_000;
const GIVE_UP_MS = 3 * 24 * 3_600_000;
/** With this many failed, the rest wait in the feed. */
const MOST_RETRIES = 100;
const WITHHELD = 'The cause may quote a secret. The command "log" shows it.';

/** Sends one webhook its events, one at a time, while this instance has the lease. A failed one holds up no other. */
export class WebhookSender {
  /** The rest of an address may be a secret. */
  readonly origin: string;
  private readonly logger = new Logger('BroadcastAdmin');
  private readonly stopping = new AbortController();
  private progress?: Progress;
  /** That of the same address under other globs, when this instance took the lease. */
  private others: Progress[] = [];
  /** The progress as Redis has it. */
  private saved?: string;
  /** Lasts until the process ends, so that a restart tries again. */
  private isGone = false;
  private running?: Promise<void>;

  constructor(
    private readonly webhook: WebhookOptions,
    private readonly listed: readonly string[],
    private readonly feed: ConfigStore,
    readonly store: ProgressStore,
  ) {
    this.origin = new URL(webhook.url).origin;
  }

  start(): void {
    this.running ??= this.run();
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.running;
  }

  private async run(): Promise<void> {
    const { signal } = this.stopping;
    let lastError: string | undefined;
    while (!signal.aborted) {
      let hasMore = false;
      try {
        hasMore = await this.takeTurn();
        lastError = undefined;
      } catch (error) {
        const { message } = error as Error;
        if (message !== lastError && !signal.aborted)
          this.logger.warn(`The webhook to ${this.origin} waits: ${message}`);
        lastError = message;
      }
      if (!hasMore) await sleep(POLL_MS, undefined, { signal, ref: false }).catch(() => {});
    }
    // If Redis is away, the lease lapses by itself.
    await this.store.release().catch(() => {});
  }

  /** One retry that is due and one new event. True if there may be more to do at once. */
  private async takeTurn(): Promise<boolean> {
    const progress = await this.lease();
    if (!progress) return false;
    const maySend = (): boolean => !this.isGone && (progress.pausedUntil ?? 0) <= this.store.now();
    const [due] = progress.retries.filter(({ dueAt }) => dueAt <= this.store.now()).sort((a, b) => a.dueAt - b.dueAt);
    const retries = due !== undefined && maySend();
    if (retries) await this.retry(progress, due);
    if (!(await this.save(progress))) return false;
    const more = maySend() && progress.retries.length < MOST_RETRIES && (await this.advance(progress));
    return (await this.save(progress)) && (retries || more);
  }

  /** If Redis has lost the progress, this instance goes on from its own. */
  private async lease(): Promise<Progress | undefined> {
    const lease = await this.store.lease();
    if (lease === 'refused') return (this.progress = undefined);
    if (lease === 'taken' || !this.progress) {
      const { own, others } = await this.store.read();
      this.progress = own ?? this.progress;
      this.others = others;
      this.saved = undefined;
    }
    const { since, globs } = this.store;
    const progress = (this.progress ??= { format: 1, since, globs, retries: [] });
    if (since < progress.since) await this.startEarlier(progress, since);
    return progress;
  }

  /** After a loss of Redis's data, a new instance may have begun to send before an older one told of the true start. */
  private async startEarlier(progress: Progress, since: number): Promise<void> {
    const firstSince = async (start: Progress): Promise<string | undefined> =>
      (await this.eventAfter(start, undefined, this.keys)).events[0]?.id;
    if ((await firstSince({ ...progress, since })) !== (await firstSince(progress))) progress.after = undefined;
    progress.since = since;
  }

  private get keys(): readonly string[] {
    return this.webhook.documents ?? this.listed;
  }

  private async save(progress: Progress): Promise<boolean> {
    progress.isGone = this.isGone;
    const text = JSON.stringify(progress);
    if (text !== this.saved && !(await this.store.save(progress))) return false;
    this.saved = text;
    return true;
  }

  private async advance(progress: Progress): Promise<boolean> {
    const { after } = progress;
    const { events, next, more, gap } = await this.eventAfter(progress, after, this.keys);
    if (gap) this.miss(progress, 'has missed events that the feed no longer has');
    const [event] = events;
    if (event && !(await this.isSentAlready(progress, event)))
      await this.deliver(progress, event, { after, attempts: 0 });
    progress.after = next;
    return more;
  }

  /** Globs that come back, as after the rollback of a deploy, find their progress behind that of the globs in between. */
  private async isSentAlready(progress: Progress, { id, key }: DocumentEvent): Promise<boolean> {
    const place = Number(progress.after ?? 0);
    for (const { globs, since, from = 0, after = '0', retries } of this.others) {
      const hasPassedHere = since <= progress.since && Number(from) <= place && place < Number(after);
      if (!hasPassedHere || !globs || !matcherOf(...globs)(key) || retries.some((retry) => retry.id === id)) continue;
      const [firstUnsent] = (await this.eventAfter(progress, after, (each) => each === key)).events;
      if (firstUnsent?.id !== id) return true;
    }
    return false;
  }

  private async retry(progress: Progress, retry: Retry): Promise<void> {
    // After a deploy that changes the globs, another document's event may come first.
    const [event] = (await this.eventAfter(progress, retry.after, (key) => key === retry.key)).events;
    if (event?.id === retry.id) await this.deliver(progress, event, retry);
    else this.miss(progress, `has missed an event of "${retry.key}" that the feed no longer has`);
    progress.retries = progress.retries.filter((each) => each !== retry);
  }

  private async deliver(
    progress: Progress,
    event: DocumentEvent,
    earlier: Pick<Retry, 'after' | 'attempts'>,
  ): Promise<void> {
    const { id, key, type, at } = event;
    if (!this.wants(event)) return;
    const sent = event.cause && event.isCauseUnmasked ? { ...event, cause: WITHHELD } : event;
    const renewing = setInterval(() => void this.store.renew().catch(() => {}), LEASE_MS / 5);
    const failure = await post(this.webhook, sent, this.stopping.signal).finally(() => clearInterval(renewing));
    const now = this.store.now();
    if (!failure) return void (progress.deliveredAt = now);
    this.stopping.signal.throwIfAborted();

    const { error, isGone = false, pauseMs } = failure;
    if (progress.retries.length === 0) this.logger.warn(`The webhook to ${this.origin} fails: ${error}`);
    this.isGone = isGone;
    if (pauseMs) progress.pausedUntil = now + Math.min(pauseMs, LONGEST_WAIT_MS);
    if (now - Date.parse(at) > GIVE_UP_MS) return this.miss(progress, `has given up on an event of "${key}": ${error}`);
    const dueAt = now + Math.min(FIRST_RETRY_MS * 2 ** earlier.attempts, LONGEST_WAIT_MS);
    progress.retries.push({ id, key, type, at, after: earlier.after, attempts: earlier.attempts + 1, error, dueAt });
  }

  private wants(event: DocumentEvent): boolean {
    const { documents = ['*'], format } = this.webhook;
    return matcherOf(this.listed, documents)(event.key) && (format !== 'slack' || !isEcho(event));
  }

  private eventAfter({ since }: Progress, after: string | undefined, keys: EventQuery['keys']): Promise<EventPage> {
    return this.feed.events({ keys, since: new Date(since), after, limit: 1 });
  }

  private miss(progress: Progress, how: string): void {
    const now = this.store.now();
    if (now - (progress.missedAt ?? 0) > LONGEST_WAIT_MS) this.logger.warn(`The webhook to ${this.origin} ${how}`);
    progress.missedAt = now;
  }
}
