// Words that the command line and the console have in common.
import type { FleetReport, HistoryEntry, InstanceReport, Override, Samples, Stage } from 'nestjs-redis-broadcast';
import { spellDuration, spellTime } from './times.js';
import { memberOf } from './values/json.js';

export const numeral = (count: number): string => count.toLocaleString('en');

/** Such as `1 route` or `10,000 routes`. */
export const counted = (count: number, noun: string): string => `${numeral(count)} ${noun}${count === 1 ? '' : 's'}`;

/** Such as `a, b and more`. */
export const someOf = (names: readonly string[], most: number): string =>
  names.slice(0, most).join(', ') + (names.length > most ? ' and more' : '');

/** Reads a list such as `1,25%,orders:eu-*`. */
export const parseStages = (text: string): Stage[] =>
  text
    .split(',')
    .map((stage) => stage.trim())
    .map((stage) => (/^\d+$/.test(stage) ? Number(stage) : stage));

/** What an entry of the history did, in one line. */
export function describeEntry(entry: HistoryEntry): string {
  const { summary, deleted, rollbackOf, rolledOut, forced, immediate, aborted } = entry;
  const isRollback = rollbackOf !== undefined;
  const kinds = [
    aborted && 'aborted rollout',
    isRollback && `rollback to revision ${rollbackOf}`,
    deleted && 'deleted',
  ];
  const said = [...kinds, summary].filter(Boolean).join(': ');
  const plain = entry.parentId === undefined ? 'first value' : 'new value';
  const manner = [
    rolledOut && 'rolled out',
    forced && 'forced',
    immediate && 'skipped the rollout policy',
    entry.afterLoss && 'after Redis lost the document',
    entry.overrides && `with ${counted(entry.overrides.length, 'override')}`,
  ].filter(Boolean);
  return (said || plain) + (manner.length > 0 ? ` (${manner.join(', ')})` : '');
}

/** Whom an override is for, such as `orders:* where region=eu`. */
export function describeTarget({ to, where = {} }: Pick<Override, 'to' | 'where'>): string {
  const labels = Object.entries(where).map(([name, value]) => `${name}=${value}`);
  return (to ?? 'every instance') + (labels.length > 0 ? ` where ${labels.join(' and ')}` : '');
}

/** Such as `for orders:*, lasting 15m (INC-42)`. */
export function describeOverride(override: Omit<Override, 'values'>): string {
  const { from, until, forMs, reason } = override;
  const end = until ? `until ${spellTime(until)}` : forMs ? `lasting ${spellDuration(forMs)}` : 'with no end';
  const terms = [`for ${describeTarget(override)}`, from && `from ${spellTime(from)}`, end];
  return terms.filter(Boolean).join(', ') + (reason ? ` (${reason})` : '');
}

/** What overrides and defaults have made of a change: a line for each effect, with the instances that it has it on. */
export function describeEffects(instances: InstanceReport[]): string[] {
  const idsByEffect = new Map<string, string[]>();
  for (const { id, hidden, uncovered } of instances) {
    const effects = [
      hidden ? `An override hides ${hidden.join(', ')}` : [],
      uncovered ? `The default now counts for ${uncovered.join(', ')}` : [],
    ];
    for (const effect of effects.flat()) idsByEffect.set(effect, [...(idsByEffect.get(effect) ?? []), id]);
  }
  return [...idsByEffect].map(([effect, ids]) => `${effect} on ${ids.join(', ')}.`);
}

/** Nothing unless some holder has failed on a change that is stored, as after a forced write. */
export function describeFailure(instances: Pick<InstanceReport, 'status'>[]): string | undefined {
  const { length } = instances.filter(({ status }) => status === 'failed');
  if (length === 0) return undefined;
  const remedy = 'Store a value that works, or roll it back.';
  return `It is stored, but has failed on ${counted(length, 'instance')}, where the last good value stays in use. ${remedy}`;
}

export const HIDDEN_EVERYWHERE = 'It is stored, but has changed the value on no instance, because overrides hide it.';

/** Also of a rollout that is promoted. Each holder's `result` says whether its value has stayed the same. */
export const isHiddenEverywhere = ({ instances }: Pick<FleetReport, 'instances'>): boolean =>
  instances.some(({ hidden }) => hidden) && instances.every(({ result }) => memberOf(result, 'isUnchanged') === true);

/** A line for each reason, if holders gave several. The message of a refusal has only the first. */
export function describeRefusals(instances: InstanceReport[] = []): string[] {
  const idsByReason = new Map<string, string[]>();
  for (const { id, status, errors = [status] } of instances) {
    const reason = errors.join(' ');
    idsByReason.set(reason, [...(idsByReason.get(reason) ?? []), id]);
  }
  return idsByReason.size > 1 ? [...idsByReason].map(([reason, ids]) => `${ids.join(', ')}: ${reason}`) : [];
}

export const warningAboutRollout = (by: string, isRollout: boolean): string =>
  `A rollout by ${by} is under way. ${isRollout ? 'Another cannot start until it has ended' : 'An immediate change aborts it'}.`;

export const isAboutRollout = (warning: string): boolean => /^A rollout by .* is under way\./s.test(warning);

/** Who checked a change in a dry run. Nothing if nobody was asked. */
export function describeCheck(instances: InstanceReport[]): string | undefined {
  if (instances.length === 0) return undefined;
  const silent = instances.filter(({ status }) => status === 'silent').map(({ id }) => id);
  const checked = `Checked by ${counted(instances.length - silent.length, 'instance')}.`;
  return silent.length > 0 ? `${checked} No answer from ${silent.join(', ')}.` : checked;
}

/** Such as `2.5%`. */
export const percentage = (count: number, total: number): string => `${Number(((100 * count) / total).toFixed(1))}%`;

/** Such as `3 errors in 120 (2.5%)`. */
export function describeCounts({ errors, total }: Samples['canaries']): string {
  if (total === 0) return 'no work observed';
  return `${counted(Math.round(errors), 'error')} in ${numeral(Math.round(total))} (${percentage(errors, total)})`;
}
