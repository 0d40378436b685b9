import { Meter } from './meter.js';
import type { HolderReport } from './record.js';
import type { ObservedRequests } from './requests.js';
import { Sampling } from './sampling.js';
import type { TrackedWork, WorkResult } from './types.js';
import { type BySignal, merged } from './work.js';

/** How one holder's work goes: during a rollout by value and signal, and otherwise as the record for the next. */
export class Observations {
  private readonly meter = new Meter();
  private during?: { sampling: Sampling; earlier: BySignal; stopFeed?: () => void };
  private isTold: boolean;

  constructor(
    private readonly option: boolean | 'manual' | undefined,
    private readonly requests: ObservedRequests,
    private readonly isOnCandidate: () => boolean,
  ) {
    this.isTold = option === 'manual';
  }

  /** Whether the app's HTTP requests count without being told of. */
  get hasRequests(): boolean {
    return this.requests.isServing && (this.option === undefined || this.option === true);
  }

  get report(): Pick<HolderReport, 'stable' | 'candidate' | 'earlier' | 'pace' | 'observes'> {
    const { sampling, earlier = {} } = this.during ?? {};
    const pace = this.meter.pace + (this.hasRequests ? this.requests.pace : 0);
    return { stable: {}, candidate: {}, ...sampling?.counts, earlier, pace, observes: this.isTold || this.hasRequests };
  }

  /** Work that has ended, and whose start was not seen. */
  count(result: WorkResult, signal = ''): void {
    this.isTold = true;
    this.meter.add(signal, result, 0, performance.now());
    this.during?.sampling.add(signal, result);
  }

  track(signal = ''): TrackedWork {
    this.isTold = true;
    const startedAt = performance.now();
    const { sampling } = this.during ?? {};
    const piece = sampling?.begin(signal, startedAt);
    let isOver = false;
    return {
      end: (result) => {
        if (isOver) return;
        isOver = true;
        const now = performance.now();
        // A signal that is named for one rollout would only crowd the record.
        this.meter.add(sampling && !this.meter.has(signal) ? '' : signal, result, now - startedAt, now);
        if (piece) sampling?.end(piece, result, now - startedAt);
      },
    };
  }

  begin(): void {
    const sampling = new Sampling(this.isOnCandidate);
    const earlier = merged(this.meters.map(({ counts }) => counts));
    this.during = { sampling, earlier, stopFeed: this.hasRequests ? this.requests.feed(sampling) : undefined };
  }

  /** What an aborted candidate did must not pass for the usual when it is tried again. */
  end({ wasCanary = false } = {}): void {
    this.during?.stopFeed?.();
    if (wasCanary && this.during) for (const meter of this.meters) meter.goBackTo(this.during.earlier);
    this.during = undefined;
  }

  private get meters(): Meter[] {
    return this.hasRequests ? [this.meter, this.requests.meter] : [this.meter];
  }
}
