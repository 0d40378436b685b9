import { warnOf } from '../../common/contain.js';
import { within } from '../../common/deadline.js';
import { randomId } from '../../common/random-id.js';
import { Outcome } from '../../handlers/outcome.js';
import { turnMsOf } from '../../settings/options.js';
import type { DocumentServices } from '../services.js';

const RENEWALS_PER_LEASE = 4;
/** In case the call of the writer ahead is lost, or that writer has died. */
const LOOKS_PER_HEARTBEAT = 4;

/** One write's place in the queue of a document's writers. Compare-and-set keeps writes right; this keeps them fair. */
export class Turn {
  /** An id, and the channel on which the writer ahead calls this one. */
  readonly ticket: string;
  private readonly leaseMs: number;
  private renewals?: NodeJS.Timeout;
  private hasLeft = false;

  constructor(
    private readonly key: string,
    private readonly services: DocumentServices,
  ) {
    this.ticket = `${randomId()} ${services.answers.channel}`;
    this.leaseMs = turnMsOf(services.settings.timing);
  }

  /** Resolves once it is this write's turn, and says whether it had to wait. Each writer ahead ends in bounded time. */
  async take(): Promise<boolean> {
    const { key, ticket, leaseMs } = this;
    const { connection, documents, answers, settings } = this.services;
    // A write can fail while it waits. To queue up again would hold the others up for a whole lease.
    const queueUp = (): Promise<string | undefined> =>
      this.hasLeft ? Promise.resolve(ticket) : documents.queue(key, ticket, leaseMs);
    const renew = (): void => void queueUp().catch(warnOf(`Keeping the turn to write "${key}"`));
    this.renewals ??= setInterval(renew, leaseMs / RENEWALS_PER_LEASE).unref();
    let wake = (): void => undefined;
    const stopListening = answers.listen(ticket, () => wake());
    try {
      for (let hasWaited = false; ; hasWaited = true) {
        const called = new Promise<void>((resolve) => (wake = resolve));
        if ((await connection.retry(queueUp)) === ticket) return hasWaited;
        await within(settings.timing.heartbeatMs / LOOKS_PER_HEARTBEAT, called);
      }
    } finally {
      stopListening();
    }
  }

  /** If Redis is away, the lease runs out. */
  async leave(): Promise<void> {
    const { documents, answers } = this.services;
    if (!this.renewals) return;
    clearInterval(this.renewals);
    this.hasLeft = true;
    const next = await documents
      .queue(this.key, this.ticket, 0)
      .catch(warnOf(`Ending the turn to write "${this.key}"`));
    if (next) answers.sendOn(next.slice(next.indexOf(' ') + 1), next, new Outcome('applied'));
  }
}
