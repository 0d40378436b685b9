// The real dispatcher and switchboard, with a count of the app's calls that have yet to end.
import { finished } from '../async/finished.js';
import { Dispatcher } from '../broadcast/dispatcher.js';
import type { Delivery } from '../broadcast/lane.js';
import type { Outcome } from '../broadcast/outcome.js';
import type { GapListener } from '../broadcast/types.js';
import { type Line, Switchboard } from '../channels/switchboard.js';
import type { Settings } from '../settings.js';
import type { Subscription } from '../subscription.js';

export class Activity {
  unfinished = 0;
  private readonly wrappers = new WeakMap<object, unknown>();

  /** A listener always gets the same wrapper, so that it is still one listener. */
  counted<Args extends unknown[]>(listener: (...args: Args) => unknown): (...args: Args) => unknown {
    if (typeof listener !== 'function') return listener;
    const wrapper = async (...args: Args): Promise<void> => {
      this.unfinished++;
      try {
        await finished(listener(...args));
      } finally {
        this.unfinished--;
      }
    };
    if (!this.wrappers.has(listener)) this.wrappers.set(listener, wrapper);
    return this.wrappers.get(listener) as typeof wrapper;
  }
}

export class CountingDispatcher extends Dispatcher {
  constructor(
    settings: Settings,
    private readonly activity: Activity,
  ) {
    super(settings);
  }

  override dispatch(delivery: Delivery, answer?: (outcome: Outcome) => void): void {
    if (!this.names.includes(delivery.handlerName)) return;
    this.activity.unfinished++;
    super.dispatch(delivery, (outcome) => {
      this.activity.unfinished--;
      answer?.(outcome);
    });
  }

  override addGapListener(listener: GapListener): () => void {
    return super.addGapListener(this.activity.counted(listener));
  }
}

export class CountingSwitchboard extends Switchboard {
  constructor(
    settings: Settings,
    private readonly activity: Activity,
  ) {
    super(settings);
  }

  override connect<Args extends unknown[]>(
    listener: (...args: Args) => unknown,
    lines: Line<Args>[],
  ): Promise<Subscription> {
    return super.connect(this.activity.counted(listener), lines);
  }
}
