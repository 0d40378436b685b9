// From what a caller asks for to the value that it would store. Nothing here reads or writes Redis.
import type { OperatedDocument, StoredValue } from 'nestjs-redis-broadcast';
import type { Secrets } from '#secrets';
import type { Change, ChangeOptions } from '../contract/api.js';
import { mergePatch } from '../contract/values/json.js';
import { hasMask } from '../contract/values/secrets.js';
import { type Applied, type Digests, refuseUndoing } from './last-apply.js';
import type { Proposal, Rules } from './rules.js';
import { unmask } from './unmask.js';

/** A server's own calls may also give a function, which gets the stored value and leaves it alone. */
export type ServerChange = Change | { kind: 'edit'; edit: (stored: unknown) => unknown };

export interface ServerOptions extends ChangeOptions {
  /** In place of `ifRevisionId`: the newest revision must be one of these, or with `*` any. */
  ifAnyOf?: string[] | '*';
  /** For an `apply` that stores only the diff of its file: the digests of all of the file. */
  applied?: Digests;
}

/** What a change starts from. */
export interface Basis {
  /** While nothing is stored, the holders' `initial` stands in for its value. */
  stored: StoredValue;
  secrets: Secrets;
  rules: Rules;
  /** Nothing while Redis is away. */
  document?: OperatedDocument;
  /** Set for an `apply`. */
  lastApply?: Applied;
}

export type ValueChange = Extract<ServerChange, { kind: 'set' | 'patch' | 'edit' }>;
export type WayBack = Extract<ServerChange, { kind: 'rollback' | 'delete' }>;
/** The library works out what these store. */
export type LayerChange = Exclude<ServerChange, ValueChange | WayBack>;

export const isValueChange = (change: ServerChange): change is ValueChange =>
  change.kind === 'set' || change.kind === 'patch' || change.kind === 'edit';

export const isLayerChange = (change: ServerChange): change is LayerChange =>
  change.kind === 'override' || change.kind === 'removeOverride' || change.kind === 'unset';

export function proposalOf(change: ValueChange, stored: unknown, secrets: Secrets, options: ChangeOptions): Proposal {
  if (change.kind === 'edit') return { kind: 'part', value: change.edit(stored), stored, options };
  const isWhole = change.kind === 'set';
  const masked = isWhole ? change.value : mergePatch(stored, change.patch);
  const keepsSecrets = hasMask(isWhole ? change.value : change.patch) && (secrets.areExpected || secrets.areIn(stored));
  const inPlace = options.inPlace === true && options.ifRevisionId !== undefined;
  const value = keepsSecrets ? unmask(masked, stored, secrets, { inPlace }) : masked;
  return { kind: isWhole ? 'whole' : 'part', value, stored, options };
}

/** Gives the value to store. */
export async function admit(proposal: Proposal, { rules, lastApply, secrets, document }: Basis): Promise<unknown> {
  const value = await rules.admit(proposal);
  const applied = lastApply?.digests;
  if (applied === undefined || proposal.options.overwrite) return value;
  refuseUndoing(applied, proposal.stored, document?.spellLike(value, proposal.stored) ?? value, secrets);
  return value;
}

export const isDeletion = (change: ServerChange): boolean =>
  change.kind === 'delete' || (change.kind === 'rollback' && change.revision === '0');

/** The library then sees to it that no other holder gets a part of this one's `initial` in place of its own. */
export function buildsOnInitial(
  change: ServerChange,
  { revision, problem, value }: StoredValue,
  { edit }: ChangeOptions,
): boolean {
  const standsIn = revision === 0 && problem === undefined && value !== undefined;
  return standsIn && (change.kind === 'set' ? edit === true || hasMask(change.value) : isValueChange(change));
}

/** A pipeline applies every file. One that changes nothing must not end a rollout, unless an earlier file began that. */
export function isIdleApply({ stored: { revision, problem, value }, lastApply }: Basis, next: unknown): boolean {
  if (!lastApply || lastApply.isRollingOut || revision === 0 || problem !== undefined) return false;
  // The order of an object's members counts too.
  return JSON.stringify(value) === JSON.stringify(next);
}
