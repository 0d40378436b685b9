import type { WorkResult } from './types.js';
import { type BySignal, count, noWork, times, type Work, workOn } from './work.js';

/** A signal's record is halved at this size, so that an outage which is over does not stay its usual state. */
const RECORD_SAMPLES = 200;
/** Signals are meant to be few. Further ones count as unnamed. */
const MOST_SIGNALS = 64;
/** The pace is that of about this much time. */
const PACE_MS = 30_000;
const PACE_STEP_MS = 1000;

/** Counts work by signal. */
export class Counter {
  protected readonly bySignal = new Map<string, Work>();

  get counts(): BySignal {
    return Object.fromEntries([...this.bySignal].map(([signal, work]) => [signal, times(work, 1)]));
  }

  copy(): Counter {
    const copy = new Counter();
    for (const [signal, work] of this.bySignal) copy.bySignal.set(signal, times(work, 1));
    return copy;
  }

  has(signal: string): boolean {
    return this.bySignal.has(signal);
  }

  of(signal: string): Work {
    let work = this.bySignal.get(signal);
    if (work) return work;
    if (signal && this.bySignal.size >= MOST_SIGNALS) return this.of('');
    this.bySignal.set(signal, (work = noWork()));
    return work;
  }
}

/** What an instance has done lately: how it went, and how much of it there is. */
export class Meter extends Counter {
  private recent = { pieces: 0, ms: 0 };
  private agedAt?: number;

  /** Pieces of work a second. */
  get pace(): number {
    if (this.agedAt === undefined) return 0;
    this.age(performance.now());
    return (1000 * this.recent.pieces) / Math.max(this.recent.ms, PACE_STEP_MS);
  }

  /** `pieces` is how many this one stands for, if not all are looked at. */
  add(signal: string, result: WorkResult, ms: number, now: number, pieces = 1): void {
    const work = this.of(signal);
    count(work, result, ms);
    if (work.total >= RECORD_SAMPLES) Object.assign(work, times(work, 0.5));
    if (now - (this.agedAt ??= now) > PACE_STEP_MS) this.age(now);
    this.recent.pieces += pieces;
  }

  goBackTo(earlier: BySignal): void {
    for (const signal of this.bySignal.keys()) this.bySignal.set(signal, times(workOn(earlier, signal), 1));
  }

  private age(now: number): void {
    const passedMs = now - (this.agedAt ?? now);
    const kept = Math.exp(-passedMs / PACE_MS);
    this.recent = { pieces: this.recent.pieces * kept, ms: this.recent.ms * kept + PACE_MS * (1 - kept) };
    this.agedAt = now;
  }
}
