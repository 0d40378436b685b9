import { warnOf } from '../../common/contain.js';
import { messageOf } from '../../common/errors.js';
import { abridge } from '../../fleet/report.js';
import { layeringOf } from '../../stores/revision.js';
import type { Content } from '../content/content.js';
import type { Candidate, Replica } from '../replica/replica.js';
import type { HolderReport, RolloutRecord } from './record.js';

type Standing = Pick<HolderReport, 'state' | 'errors' | 'stoppedAt' | 'isUnaffected'>;

/** One holder's part in one rollout: it checks the candidate, and uses it if it is made a canary. */
export class Involvement<Value> {
  /** When this holder saw the rollout begin. */
  readonly beganAt: number;
  /** Redis's time at this holder's first look. */
  readonly joinedAt: number;
  #known: { record: RolloutRecord; stamp: string };
  #content?: Content;
  /** Set once the candidate has passed this holder's checks. */
  private candidate?: Candidate<Value>;
  private isCanary = false;
  private readonly madeAt = performance.now();
  /** Set once this holder will have no more to do with the candidate. It never takes it again. */
  private withdrawal?: Standing;

  constructor(
    record: RolloutRecord,
    { stamp, now }: { stamp: string; now: number },
    private readonly replica: Replica<Value>,
  ) {
    this.#known = { record, stamp };
    this.joinedAt = now;
    this.beganAt = record.stage === 0 ? this.madeAt : -Infinity;
  }

  get record(): RolloutRecord {
    return this.#known.record;
  }

  get stamp(): string {
    return this.#known.stamp;
  }

  get content(): Content | undefined {
    return this.#content;
  }

  get value(): Value | undefined {
    return this.candidate?.usable.value;
  }

  get wasCanary(): boolean {
    return this.isCanary;
  }

  get needsContent(): boolean {
    return !this.#content && !this.withdrawal;
  }

  get standing(): Standing {
    const { status, candidateFailure } = this.replica.state;
    if (this.withdrawal) return this.withdrawal;
    if (candidateFailure && candidateFailure.of === this.candidate)
      return { state: 'failed', errors: abridge(candidateFailure.errors) };
    // While it cannot tell whether the key is absent, it has no stable value to come back to.
    if (!this.candidate || status.state === 'waiting') return { state: 'checking' };
    const isUnaffected = this.replica.hasAlready(this.candidate.usable.content) || undefined;
    return { state: status.candidate === this.record.id ? 'canary' : 'ready', isUnaffected };
  }

  follow(record: RolloutRecord, stamp: string): void {
    this.#known = { record, stamp };
  }

  /** Runs the schema and `check`. Never rejects. */
  async check(content: Content): Promise<void> {
    const { id: candidate, number: revision, by, summary, parentId, trace } = this.record;
    this.#content = content;
    try {
      const checked = await this.replica.values.check({ revision: layeringOf(this.record), content }, true);
      this.candidate = { usable: { ...checked, revision, by, summary, candidate }, parentId, trace };
    } catch (error) {
      await this.withdraw('refused', [messageOf(error)]);
    }
  }

  /** Puts the candidate to use. Nothing if it is in use already, or has been given up. */
  becomeCanary(): Promise<void> | undefined {
    if (!this.candidate || this.withdrawal || this.isCanary) return undefined;
    this.isCanary = true;
    return this.replica.useCandidate(this.candidate).catch(warnOf(`Rollout ${this.record.id}`));
  }

  /** Goes back to the stable value for good. The first reason stands. */
  withdraw(state: 'refused' | 'failed' | 'leaving', errors?: string[]): Promise<void> {
    const { standing } = this;
    const stoppedAt =
      state === 'leaving' && !this.isCanary ? this.joinedAt + performance.now() - this.madeAt : undefined;
    this.withdrawal ??=
      standing.state === 'failed' ? standing : { state, errors: errors && abridge(errors), stoppedAt };
    return this.replica.useCandidate(undefined).catch(warnOf(`Rollout ${this.record.id}`));
  }
}
