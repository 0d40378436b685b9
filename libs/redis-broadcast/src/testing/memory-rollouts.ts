import { DocumentKeys } from '../redis-stores/document-keys.js';
import type { Settings } from '../settings/settings.js';
import { ABORTED_KEPT, type RolloutStore, type RolloutView, type StoredRollout } from '../stores/rollout-store.js';
import type { MemorySubscriptions } from './memory-pubsub.js';

/** What is kept of a rollout only while it is under way. */
interface Course {
  progress?: string;
  /** By process id. */
  reports: Map<string, { at: number; text: string }>;
  turn?: { processId: string; until: number };
}

/** The rollouts of one document. */
export interface StoredRollouts {
  last?: StoredRollout;
  course?: Course;
  /** Their texts, newest first. */
  aborted: string[];
  /** The document's outbox, which both stores write to. */
  outbox: Map<string, string>;
}

/** Rollouts in memory. */
export class MemoryRolloutStore implements RolloutStore {
  constructor(
    private readonly settings: Settings,
    private readonly subscriptions: MemorySubscriptions,
    private readonly rollouts: Map<string, StoredRollouts>,
  ) {}

  activeId(key: string): string | undefined {
    const { last } = this.of(key);
    return last?.state === 'active' ? last.id : undefined;
  }

  channelOf(key: string): string {
    return new DocumentKeys(this.settings, key).channel;
  }

  /** Compare-and-set, without a notice. */
  replace(key: string, expectedStamp: string, rollout: StoredRollout): boolean {
    const stored = this.of(key);
    if ((stored.last?.stamp ?? '') !== expectedStamp) return false;
    if (rollout.state !== 'active') stored.course = undefined;
    else if (rollout.id !== this.activeId(key)) stored.course = { reports: new Map() };
    stored.last = rollout;
    return true;
  }

  outboxOf(key: string): Map<string, string> {
    return this.of(key).outbox;
  }

  forgetAborted(key: string): void {
    this.of(key).aborted = [];
  }

  read(key: string): Promise<RolloutView> {
    return Promise.resolve({ ...this.view(key), progress: this.of(key).course?.progress });
  }

  report(key: string, id: string, knownStamp: string, text: string, leaseMs: number): Promise<RolloutView> {
    const { processId } = this.settings;
    const view = this.view(key, knownStamp);
    const course = this.courseOf(key, id);
    if (!course) return Promise.resolve(view);

    const { now } = view;
    course.reports.set(processId, { at: now, text });
    const hasTurn = course.turn?.processId === processId;
    const takesTurn = leaseMs > 0 && (course.turn?.until ?? 0) <= now;
    if (hasTurn || takesTurn) course.turn = { processId, until: now + Math.ceil(leaseMs) };
    if (!(hasTurn || takesTurn) || leaseMs === 0) return Promise.resolve(view);
    const reports = [...course.reports].map(([processId, report]) => ({ processId, ...report }));
    return Promise.resolve({ ...view, progress: course.progress, reports });
  }

  save(key: string, expectedStamp: string, rollout: StoredRollout, notice: Buffer): Promise<boolean> {
    const stored = this.of(key);
    if (!this.replace(key, expectedStamp, rollout)) return Promise.resolve(stored.last?.stamp === rollout.stamp);
    if (rollout.note) stored.outbox.set(rollout.note.id, rollout.note.text);
    if (rollout.state === 'aborted') stored.aborted = [rollout.text, ...stored.aborted].slice(0, ABORTED_KEPT);
    this.subscriptions.deliver(this.channelOf(key), notice);
    return Promise.resolve(true);
  }

  saveProgress(key: string, id: string, progress: string, gone?: string[]): Promise<void> {
    const stored = this.of(key);
    if (!gone && stored.last?.id === id && !this.activeId(key)) stored.course = { progress, reports: new Map() };
    const course = gone && this.courseOf(key, id);
    if (course) course.progress = progress;
    for (const processId of gone ?? []) course?.reports.delete(processId);
    return Promise.resolve();
  }

  aborted(key: string): Promise<string[]> {
    return Promise.resolve(this.of(key).aborted);
  }

  private view(key: string, knownStamp?: string): RolloutView {
    const { last, course } = this.of(key);
    const { stamp = '', text } = last ?? {};
    const drivenAt = course?.turn?.until ?? 0;
    return { now: Date.now(), stamp, drivenAt, text: stamp === knownStamp ? undefined : text };
  }

  private courseOf(key: string, id: string): Course | undefined {
    return this.activeId(key) === id ? this.of(key).course : undefined;
  }

  private of(key: string): StoredRollouts {
    const stored = this.rollouts.get(key) ?? { aborted: [], outbox: new Map() };
    this.rollouts.set(key, stored);
    return stored;
  }
}
