import { Logger } from '@nestjs/common';
import type { InstanceReport } from '../../fleet/report.js';
import { layeringOf, nextRevision } from '../../stores/revision.js';
import type { RolloutView } from '../../stores/rollout-store.js';
import type { Content } from '../content/content.js';
import { withEndsFixed } from '../layers/overrides.js';
import type { DocumentAccess } from '../peers/access.js';
import { advance } from './advance.js';
import { endIfOlderHasJoined } from './endings.js';
import {
  authorshipOf,
  changed,
  type HolderReport,
  parseProgress,
  type RolloutRecord,
  type Situation,
  toStored,
} from './record.js';
import type { RolloutRecords } from './records.js';

/** Takes one step of a rollout. Any holder does this while it has the turn; compare-and-set makes two at once harmless. */
export class RolloutDriver {
  private readonly logger = new Logger('RedisBroadcast');

  constructor(
    private readonly access: DocumentAccess,
    private readonly records: RolloutRecords,
    private readonly logsErrors: boolean,
  ) {}

  async step(record: RolloutRecord, view: RolloutView, candidate: Content, isRecovering: boolean): Promise<void> {
    const { key, services } = this.access;
    const { timing } = services.settings;
    const reports = (view.reports ?? []).map(({ text, at }) => ({ ...(JSON.parse(text) as HolderReport), at }));
    const ending = endIfOlderHasJoined(reports);
    if (ending) return this.save(view, record, changed(record, ending));
    const progress = parseProgress(view.progress);
    const checkers = record.state === 'checking' ? await this.checkers() : { awaited: [], unreachable: [] };
    const next = advance({ record, progress, reports, ...checkers, now: view.now, timing, isRecovering });

    if (next.progress !== progress)
      await services.rollouts.saveProgress(key, record.id, JSON.stringify(next.progress), next.gone);
    if (next.record === record) return;
    if (next.record.state === 'promoted') await this.promote(view.stamp, next.record, candidate);
    else await this.save(view, record, next.record);
  }

  private async save({ stamp }: RolloutView, before: RolloutRecord, after: RolloutRecord): Promise<void> {
    if (await this.records.save(stamp, after)) this.log(before, after);
  }

  private async checkers(): Promise<Pick<Situation, 'awaited' | 'unreachable'>> {
    const { directory, presence } = this.access.services;
    const holders = await directory.running(this.access.key);
    const silent = holders.filter(({ processId }) => presence.isSilent(processId));
    const unreachable = silent.map(({ id }): InstanceReport => ({ id, status: 'silent' }));
    return { awaited: holders.filter((holder) => !silent.includes(holder)), unreachable };
  }

  /** The revision and the rollout's end are one commit, so that neither can happen without the other. */
  private async promote(expectedStamp: string, record: RolloutRecord, content: Content): Promise<void> {
    const { key, reconciler, peers, services } = this.access;
    const { connection, documents } = services;
    const { seen, newest, content: base, key: state } = await reconciler.read();
    const isUntouched = state.is !== 'unusable' || seen.fingerprint === record.fingerprint;
    if (newest?.id !== record.parentId || !isUntouched) return;
    const { id, summary, trace, endedBy, reason: cause } = record;
    const layering = withEndsFixed(layeringOf(record), services.clock.now());
    const notes = { ...authorshipOf(record), summary, rolledOut: true, ...layering };
    const revision = { ...nextRevision(newest, content.hash, notes), id };
    const step = {
      seen,
      version: { revision, content },
      base,
      trace,
      promotion: { expectedStamp, rollout: toStored(record) },
    };
    if (!(await connection.retry(() => reconciler.commit(step)))) return;
    this.log(record, record);
    const reporting = peers.report('report', id, { timeoutMs: record.timeoutMs }).catch(() => undefined);
    services.filer.inBackground(
      key,
      reporting.then((report) => this.access.outbox.fileRevision(step, { report, endedBy, cause })),
    );
    await Promise.all([peers.announce(id), documents.trim(key), documents.dropProposal(key, id)]);
  }

  private log(before: RolloutRecord, { id, state, stage, reason, canaries }: RolloutRecord): void {
    const subject = `Rollout ${id} of "${this.access.key}"`;
    if (state === 'aborted')
      this.logger.warn(`${subject} is aborted. ${this.logsErrors ? reason : 'The history has the reason.'}`);
    else if (state !== 'baking') this.logger.log(`${subject} is ${state}.`);
    else if (canaries !== before.canaries)
      this.logger.log(`${subject} is at stage ${stage}, on ${canaries.length} canaries.`);
  }
}
