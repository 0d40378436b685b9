import { warnOf } from '../../common/contain.js';
import { within } from '../../common/deadline.js';
import { randomId } from '../../common/random-id.js';
import type { InstanceReport } from '../../fleet/report.js';
import { Tally } from '../../fleet/tally.js';
import { Outcome } from '../../handlers/outcome.js';
import { unavailable } from '../../stores/failures.js';
import { pack } from '../../stores/splice.js';
import type { Address, Notice } from '../record/notice.js';
import type { DocumentServices } from '../services.js';
import type { Peer } from './directory.js';

const LONGEST_ROUND_MS = 250;

/** The subject under which a holder says that it is still working on an ask. */
export const signSubject = (askId: string): string => `${askId}/working`;

/** When to stop waiting. */
export interface Limits {
  deadline?: number;
  /** For how long a holder may give no sign. One that has missed its heartbeats already gets less. */
  patienceMs?: number;
  /** Whether to be as patient with that one. */
  awaitsSilent?: boolean;
}

/** One question to the holders of a document, on every channel, and their answers. It is the only way to gather any. */
export class Inquiry {
  private readonly address: Address;
  private readonly tally = new Tally();
  /** By process id: the rounds since its last sign. */
  private readonly quietRounds = new Map<string, number>();
  private readonly working = new Set<string>();
  private readonly stops: (() => void)[];

  /** `noticeFor` makes the question. A repeat is addressed to those that have not answered. */
  constructor(
    private readonly key: string,
    private readonly services: DocumentServices,
    private readonly noticeFor: (address: Address) => Notice,
  ) {
    const { answers } = services;
    const id = randomId();
    this.address = { id, replyTo: answers.channel };
    this.stops = [
      answers.listen(id, (answer) => this.tally.record(answer)),
      answers.listen(signSubject(id), ({ processId }) => {
        this.working.add(processId);
        this.quietRounds.delete(processId);
      }),
    ];
  }

  /** For a commit to carry, in place of `ask`. Answers are timed from here. */
  start(): Address {
    this.tally.restart();
    return this.address;
  }

  async ask(to?: string[]): Promise<void> {
    await this.services.connection.retry(() => this.send(to));
  }

  /** Gives a line for each holder that was expected or has answered, by process id. */
  async gather(expected: readonly Peer[], limits: Limits): Promise<Map<string, InstanceReport>> {
    const { connection, settings } = this.services;
    const { heartbeatMs, commandMs } = settings.timing;
    const { tally } = this;
    const { deadline = Infinity, patienceMs } = limits;
    const roundMs = Math.min(heartbeatMs / 2, patienceMs === undefined ? Infinity : LONGEST_ROUND_MS);
    const complete = tally.expect(expected);
    let heardAt = performance.now();
    let stopEcho: (() => void) | undefined;
    while (!tally.isComplete && performance.now() < deadline && !connection.closed) {
      await within(Math.min(roundMs, deadline - performance.now()), complete);
      if (tally.isComplete) break;
      void this.askAgain().catch(warnOf(`Asking the holders of "${this.key}"`));
      if (patienceMs === undefined) continue;
      if (performance.now() - heardAt > commandMs + roundMs) throw unavailable('the holders cannot be heard');
      stopEcho?.();
      stopEcho = this.awaitEcho(() => {
        heardAt = performance.now();
        this.countQuietRound(patienceMs / roundMs, limits);
      });
    }
    if (patienceMs !== undefined && connection.closed) throw unavailable('the module has shut down');
    return tally.lines;
  }

  /** Whether a holder has said that it is at work on the question. */
  hasBegun(processId: string): boolean {
    return this.working.has(processId);
  }

  close(): void {
    for (const stop of this.stops) stop();
  }

  private async send(to?: string[]): Promise<void> {
    const { answers, documents } = this.services;
    const { splices, ...notice } = this.noticeFor({ ...this.address, to });
    await answers.start();
    await documents.notify(this.key, pack(notice, splices));
  }

  /** Pub/sub may have dropped the question or an answer, and a holder may have left meanwhile. */
  private async askAgain(): Promise<void> {
    const { tally } = this;
    tally.excuse(await this.services.directory.departedAmong(this.key, tally.awaitedIds));
    if (!tally.isComplete) await this.send(tally.awaitedIds);
  }

  /** Silence proves something only in a round in which this instance could have heard an answer: its own came back. */
  private awaitEcho(onEcho: () => void): () => void {
    const { answers } = this.services;
    const subject = randomId();
    const stop = answers.listen(subject, () => (stop(), onEcho()));
    this.stops.push(stop);
    answers.sendOn(answers.channel, subject, new Outcome('applied'));
    return stop;
  }

  private countQuietRound(most: number, { awaitsSilent }: Limits): void {
    const overdue = this.tally.awaitedIds.filter((processId) => {
      const rounds = (this.quietRounds.get(processId) ?? 0) + 1;
      this.quietRounds.set(processId, rounds);
      return rounds >= most || (rounds > 1 && !awaitsSilent && this.services.presence.isSilent(processId));
    });
    this.tally.giveUp(overdue);
  }
}

/** Runs one inquiry from start to end. */
export async function inquire<T>(inquiry: Inquiry, work: (inquiry: Inquiry) => Promise<T>): Promise<T> {
  try {
    return await work(inquiry);
  } finally {
    inquiry.close();
  }
}
