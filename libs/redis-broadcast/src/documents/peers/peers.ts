import { setTimeout as sleep } from 'node:timers/promises';
import { warnOf } from '../../common/contain.js';
import { randomId } from '../../common/random-id.js';
import { type FleetReport, fleetReport, type InstanceReport } from '../../fleet/report.js';
import type { HolderRecord } from '../../stores/document-store.js';
import { INITIAL_ID } from '../../stores/revision.js';
import type { Ask } from '../record/notice.js';
import type { DocumentServices } from '../services.js';
import type { InstanceValue } from '../types.js';
import { isOlder, type Peer } from './directory.js';
import { inquire, Inquiry } from './inquiry.js';
import { inUse, judge, withEffect } from './standing.js';

/** What a holder says of its definition. */
export interface Description {
  schema?: object;
  /** The encoded `initial`, while that is in use. */
  initial?: string;
  /** `initial` or `defaults`, with its secrets masked. */
  masked?: unknown;
  /** `initial`, with a digest in place of all that is not an object. */
  digests?: unknown;
}

export interface ReportOptions {
  timeoutMs?: number;
  /** The question went out with a commit, which gave these process ids. */
  listedIds?: string[];
  /** Asks only these processes. */
  only?: string[];
  /** Does not wait for this instance, which may be the one that is busy asking. */
  excusesSelf?: boolean;
  /** Does not wait long for those that have missed their heartbeats. They are named all the same. */
  excusesSilent?: boolean;
  /** What to add to a holder's errors. */
  noteOn?: (holder: Peer) => string | undefined;
}

/** The id of an announcement starts with that of its revision, so that a holder which has the revision need not read the key. */
export const announcedRevisionId = (messageId: string): string | undefined => /^(\w+)\/\w+$/.exec(messageId)?.[1];

/** The holders of one document, and what can be asked of them without changing it. */
export class Peers {
  constructor(
    private readonly key: string,
    private readonly services: DocumentServices,
    /** The broadcast that announces each change, for programs that expect one. */
    private readonly refreshHandler?: string,
  ) {}

  running(): Promise<HolderRecord[]> {
    const { connection, directory } = this.services;
    return connection.retry(() => directory.running(this.key));
  }

  inquiry(kind: Ask['kind'], path?: Ask['path']): Inquiry {
    return new Inquiry(this.key, this.services, (address) => ({ ask: { kind, path, ...address } }));
  }

  /** Asks one holder for its own value. Nothing if it does not answer. */
  async valueOn(holder: Peer, path: Ask['path'], timeoutMs?: number): Promise<InstanceValue | undefined> {
    const { timing } = this.services.settings;
    const limits = { deadline: performance.now() + (timeoutMs ?? timing.reportMs), patienceMs: patienceMsOf(timing) };
    const lines = await inquire(this.inquiry('explain', path), async (inquiry) => {
      await inquiry.ask([holder.processId]);
      return inquiry.gather([holder], limits);
    });
    return lines.get(holder.processId)?.result as InstanceValue | undefined;
  }

  /** Asks each holder, and says whether it has that revision or a later one. */
  report(kind: Ask['kind'], revisionId: string | undefined, options: ReportOptions): Promise<FleetReport> {
    return inquire(this.inquiry(kind), (inquiry) => this.collect(inquiry, revisionId, options));
  }

  /** Rejects if the holders cannot be listed. */
  async collect(inquiry: Inquiry, revisionId: string | undefined, options: ReportOptions): Promise<FleetReport> {
    const { key } = this;
    const { connection, directory, presence, settings } = this.services;
    const { timeoutMs = settings.timing.reportMs, listedIds, only, excusesSelf, excusesSilent, noteOn } = options;
    const deadline = performance.now() + timeoutMs;
    const listing = listedIds ? connection.retry(() => directory.runningAmong(key, listedIds)) : this.running();
    let [holders] = await Promise.all([listing, listedIds ?? inquiry.ask(only)]);
    if (presence.incompleteMs > 0) {
      await sleep(Math.max(Math.min(presence.incompleteMs, deadline - performance.now()), 0));
      holders = await this.running();
    }
    if (only) holders = holders.filter(({ processId }) => only.includes(processId));
    if (excusesSelf) holders = holders.filter(({ processId }) => processId !== settings.processId);
    const lines = await inquiry.gather(holders, { deadline, patienceMs: excusesSilent ? Infinity : undefined });
    for (const holder of noteOn ? holders : []) {
      const [line, note] = [lines.get(holder.processId), noteOn?.(holder)];
      if (line && note) lines.set(holder.processId, { ...line, errors: [...(line.errors ?? []), note] });
    }
    return fleetReport(await this.judged([...lines.values()], revisionId), directory.lost(key));
  }

  /** The report of a change whose holders could not be asked. */
  unanswered(): FleetReport {
    const { directory } = this.services;
    const lines = directory.members(this.key).map(({ id }): InstanceReport => ({ id, status: 'silent' }));
    return fleetReport(lines, directory.lost(this.key));
  }

  /** The holders have their notice, and answer only that. If this fails, other programs find the change by themselves. */
  async announce(revisionId = INITIAL_ID): Promise<void> {
    const { refreshHandler, key } = this;
    if (refreshHandler === undefined) return;
    const publishing = this.services.publisher.publish(refreshHandler, {}, { id: `${revisionId}/${randomId()}` });
    await publishing.catch(warnOf(`Announcing a change of "${key}"`));
  }

  /** Asks one holder of each sort, and the next of that sort if it is silent. */
  async describe(
    kind: 'describe' | 'outline',
    holders: readonly HolderRecord[],
    timeoutMs = this.services.settings.timing.reportMs,
  ): Promise<(Description & { holder: HolderRecord })[]> {
    const { presence, settings } = this.services;
    const limits = { deadline: performance.now() + timeoutMs, patienceMs: patienceMsOf(settings.timing) };
    const sortOf = ({ app, verdictId, initialHash }: HolderRecord): string => `${app} ${verdictId} ${initialHash}`;
    const rank = (holder: Peer): number => 2 * Number(presence.isSilent(holder.processId)) + Number(isOlder(holder));
    const found = new Map<string, Description & { holder: HolderRecord }>();
    // Of each sort, the last is asked first.
    let left = holders.toSorted((a, b) => rank(b) - rank(a));
    while (left.length > 0 && performance.now() < limits.deadline) {
      const asked = [...new Map(left.map((holder) => [sortOf(holder), holder])).values()];
      const lines = await inquire(this.inquiry(kind), async (inquiry) => {
        await inquiry.ask(asked.map(({ processId }) => processId));
        return inquiry.gather(asked, limits);
      });
      for (const holder of asked) {
        const description = lines.get(holder.processId)?.result as Description | undefined;
        if (description) found.set(sortOf(holder), { ...description, holder });
      }
      left = left.filter((holder) => !asked.includes(holder) && !found.has(sortOf(holder)));
    }
    return [...found.values()];
  }

  /** A holder that answers for another revision has the change only if that revision comes after it. */
  private async judged(answers: InstanceReport[], targetId = INITIAL_ID): Promise<InstanceReport[]> {
    const lines = answers.map((line) => withEffect(line, targetId));
    const isOnAnother = (line: InstanceReport): boolean => (inUse(line)?.revisionId ?? targetId) !== targetId;
    if (targetId === INITIAL_ID || !lines.some(isOnAnother)) return lines;
    const latest = await this.services.documents.current(this.key).catch(warnOf(`Reading "${this.key}"`));
    return lines.map((line) => judge(line, targetId, latest));
  }
}

/** A heartbeat, but never so short that a pause for garbage collection would be taken for silence. */
export const patienceMsOf = ({ heartbeatMs }: { heartbeatMs: number }): number => Math.max(heartbeatMs, 1000);
