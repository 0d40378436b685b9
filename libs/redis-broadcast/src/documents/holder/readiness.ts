import { Logger } from '@nestjs/common';
import { BroadcastError, messageOf } from '../../common/errors.js';
import { isMisconfiguration, redisFailure } from '../../stores/failures.js';
import { inUse } from '../peers/standing.js';
import type { Apply } from '../replica/types.js';
import type { Holder } from './holder.js';

const POLL_MS = 50;

/** Whether an instance may boot on what it has of a document, and whether it should be given work afterwards. */
export class Readiness<Value> {
  /** Set while this instance is on the older revision that it booted on. */
  private behind?: { revisionId: string; isAlone: boolean; comparedAt: number };

  constructor(private readonly holder: Holder<Value>) {}

  get hasBootedBehind(): boolean {
    return this.behind !== undefined;
  }

  /** Why this instance should not be given work, if it should not. */
  get whyUnready(): string | undefined {
    const { key } = this.holder.access;
    const { state, errors } = this.holder.replica.state.status;
    if (state !== 'failed') return undefined;
    const cause = errors.join(' ');
    if (this.hasNoUsableRevision) return `"${key}" has a stored value, but none that this instance can use. ${cause}`;
    if (!this.isStillBehind || !this.behind?.isAlone) return undefined;
    return `This instance booted on an older revision of "${key}" than every other holder has. ${cause}`;
  }

  /** Resolves once the app has a value that is no guess. `absenceDeadline` says how long a missing key may be waited for. */
  async boot(absenceDeadline: () => number): Promise<void> {
    const { holder } = this;
    const { reconciler, gate, services, key } = holder.access;
    const { bootMs, absenceMs } = services.settings.timing;
    const deadline = performance.now() + bootMs;
    await holder.loadSnapshot();
    const hasSnapshot = reconciler.reading.newest !== undefined;
    const mayGoOn = (): boolean =>
      holder.definition.options.required === false || (hasSnapshot && holder.replica.values.stable !== undefined);
    await holder.listen().catch((error: unknown) => this.stopIfHopeless(error));

    for (let attempt = 0; ; attempt++) {
      try {
        await holder.sync();
        if (holder.replica.state.status.state !== 'waiting' || mayGoOn()) break;
        // Without `initial` the alternative is to fail, so that document gets the whole time.
        await gate.awaitCertainty(holder.definition.initial ? absenceDeadline() : performance.now() + absenceMs);
        await holder.settle();
        break;
      } catch (error) {
        this.stopIfHopeless(error);
        if (mayGoOn() || holder.replica.state.status.revision > 0) break;
        const cause = `"${key}" cannot be read. ${messageOf(error)}`;
        if (performance.now() >= deadline || services.connection.closed) {
          const remedy = 'To boot without Redis, set snapshotDir, or required: false.';
          throw new BroadcastError(
            'REDIS_UNAVAILABLE',
            `${cause}. Gave up after timing.bootMs (${bootMs} ms). ${remedy}`,
          );
        }
        if (attempt === 0) new Logger('RedisBroadcast').warn(`${cause}. The boot waits for up to ${bootMs} ms.`);
        await services.connection.pause(POLL_MS);
      }
    }
    this.require();
  }

  /** Like `boot`, for methods that come later. If they refuse the value in use, the history has to be read. */
  async addApplies(applies: Apply<Value>[]): Promise<void> {
    const { holder } = this;
    const { connection, settings } = holder.access.services;
    await holder.addApplies(applies).catch(() => {
      if (holder.definition.options.required === false) return undefined;
      return connection.retry(() => holder.sync(), performance.now() + settings.timing.bootMs);
    });
    this.require();
  }

  /** Throws unless the app may boot on the value in use. */
  private require(): void {
    const { replica, access, definition } = this.holder;
    const { revisionId, state, errors } = replica.state.status;
    const isOlder = state === 'failed' && revisionId !== access.reconciler.reading.newest?.id;
    this.behind = isOlder ? { revisionId, isAlone: false, comparedAt: -Infinity } : undefined;
    if (definition.options.required === false) return;
    if (this.hasNoUsableRevision) {
      const cause = errors.join(' ') || 'Its history could not be read.';
      throw new BroadcastError('INVALID_VALUE', `Cannot open "${access.key}": no stored revision is usable. ${cause}`);
    }
    if (replica.state.inUse) return;
    const message = `Cannot open "${access.key}". There is no such key, and the document has no "initial".`;
    throw new BroadcastError('NOT_FOUND', message);
  }

  /** Asks the other holders now and then, for as long as this instance is behind. */
  async compareWithPeers(): Promise<void> {
    if (!this.isStillBehind) this.behind = undefined;
    const { behind } = this;
    const { access, replica } = this.holder;
    const { timing, instanceId } = access.services.settings;
    if (!behind || performance.now() - behind.comparedAt < timing.absenceMs) return;
    behind.comparedAt = performance.now();
    const asking = { timeoutMs: timing.heartbeatMs, excusesSelf: true };
    const { instances } = await access.peers.report('report', undefined, asking);
    const others = instances.filter(({ id }) => id !== instanceId).flatMap((line) => inUse(line) ?? []);
    behind.isAlone = others.length > 0 && others.every(({ revision }) => revision > replica.state.status.revision);
  }

  private get isStillBehind(): boolean {
    const { state, revisionId } = this.holder.replica.state.status;
    return state === 'failed' && revisionId === this.behind?.revisionId;
  }

  private get hasNoUsableRevision(): boolean {
    const { access, replica } = this.holder;
    const { key, newest } = access.reconciler.reading;
    const isStored = key.is === 'unusable' || (newest !== undefined && !newest.deleted);
    return isStored && replica.state.status.revision === 0;
  }

  /** A Redis that is away may be back soon. One that will not say what the key holds may hold anything. */
  private stopIfHopeless(error: unknown): void {
    const { access, replica } = this.holder;
    if (isMisconfiguration(error)) throw access.services.connection.misconfigured(messageOf(error));
    if (redisFailure(error).code === 'REDIS_REFUSED' && replica.state.status.state === 'waiting') throw error;
  }
}
