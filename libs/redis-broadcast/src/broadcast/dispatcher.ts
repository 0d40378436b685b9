import { Injectable, Logger } from '@nestjs/common';
import { within } from '../async/deadline.js';
import { contain, logFailure } from '../discovery/contain.js';
import { messageOf } from '../errors.js';
import { Settings } from '../settings.js';
import { type Delivery, Lane } from './lane.js';
import { combine, Outcome } from './outcome.js';
import type { BroadcastGap, GapListener, Handler } from './types.js';

/** Gives each message to the handlers of its name, and each gap to its listeners. Knows nothing of Redis. */
@Injectable()
export class Dispatcher {
  /** Gaps signalled since the start. */
  gaps = 0;
  private readonly logger = new Logger('RedisBroadcast');
  private readonly lanes = new Map<string, readonly Lane[]>();
  /** Lanes of removed handlers whose last call is still running. */
  private readonly removed = new Set<Lane>();
  private readonly gapListeners = new Set<{ listener: GapListener }>();
  /** Until the app's providers are initialised, gaps wait here and calls wait in their lanes. */
  private heldGaps?: BroadcastGap[] = [];

  constructor(private readonly settings: Settings) {}

  get names(): string[] {
    return [...this.lanes.keys()];
  }

  get backlog(): number {
    return this.allLanes().reduce((sum, lane) => sum + lane.backlog, 0);
  }

  /** Gives the function that removes the handler. An `eager` one does not wait for the app to be initialised. */
  add(name: string, handler: Handler, { eager = false } = {}): () => void {
    const { timing, limits } = this.settings;
    const lane = new Lane(handler, {
      timing,
      limits,
      onFailure: ({ id }, error) => logFailure(`Handler "${name}" on message ${id}`, error),
      onOverflow: (missed) => this.signalGap({ cause: 'backlog', handlerName: name, missed }),
    });
    if (eager || !this.heldGaps) lane.resume();
    this.lanes.set(name, [...(this.lanes.get(name) ?? []), lane]);
    return () => {
      const others = this.lanes.get(name)?.filter((other) => other !== lane) ?? [];
      if (others.length > 0) this.lanes.set(name, others);
      else this.lanes.delete(name);
      lane.discard('the handler was removed');
      this.removed.add(lane);
      void lane.idle().then(() => this.removed.delete(lane));
    };
  }

  addGapListener(listener: GapListener): () => void {
    const entry = { listener };
    this.gapListeners.add(entry);
    return () => void this.gapListeners.delete(entry);
  }

  /** Calls `answer` once every handler of the name is done; never, if there is none. */
  dispatch(delivery: Delivery, answer?: (outcome: Outcome) => void): void {
    const lanes = this.lanes.get(delivery.handlerName) ?? [];
    if (lanes.length === 1) return lanes[0]?.push(delivery, answer);
    const outcomes: Outcome[] = [];
    let remaining = lanes.length;
    lanes.forEach((lane, n) => {
      const done = (outcome: Outcome): void => {
        outcomes[n] = outcome;
        if (--remaining === 0) answer?.(combine(outcomes));
      };
      let own = delivery;
      try {
        // Every handler but the last gets a copy, so that none sees another's changes.
        if (n < lanes.length - 1) own = { ...delivery, payload: structuredClone(delivery.payload) };
      } catch (error) {
        logFailure(`Copying message ${delivery.id} for a handler of "${delivery.handlerName}"`, error);
        return done(new Outcome('failed', [`The payload cannot be copied: ${messageOf(error)}`]));
      }
      lane.push(own, answer && done);
    });
  }

  signalGap(gap: BroadcastGap): void {
    this.gaps++;
    this.logger.warn(`Messages may have been missed: ${JSON.stringify(gap)}`);
    if (this.heldGaps) this.heldGaps.push(gap);
    else this.tell(gap);
  }

  start(): void {
    const gaps = this.heldGaps ?? [];
    this.heldGaps = undefined;
    for (const gap of gaps) this.tell(gap);
    for (const lane of this.allLanes()) lane.resume();
  }

  /** Lets the handlers finish what they were given, for a bounded time. */
  async stop(): Promise<void> {
    const lanes = this.allLanes();
    await within(this.settings.timing.shutdownMs, Promise.all(lanes.map((lane) => lane.idle())));
    for (const lane of lanes) lane.abandon('the instance is shutting down');
  }

  private tell(gap: BroadcastGap): void {
    for (const { listener } of [...this.gapListeners]) void contain('A gap listener', () => listener(gap));
  }

  private allLanes(): Lane[] {
    return [...this.lanes.values(), [...this.removed]].flat();
  }
}
