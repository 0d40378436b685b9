// Turns each kind of change into the content that it stores.
import { within } from '../../common/deadline.js';
import { BroadcastError } from '../../common/errors.js';
import type { HolderRecord } from '../../stores/document-store.js';
import { type Layering, layeringAfter, type Override, type RevisionNotes } from '../../stores/revision.js';
import { ropeOf } from '../../stores/rope.js';
import { type Content, NO_CONTENT } from '../content/content.js';
import type { Draft } from '../content/format.js';
import { copyJson } from '../content/json-values.js';
import { spellPath } from '../content/secrets/paths.js';
import { merge, withoutDefaults } from '../layers/merge.js';
import { afterRollback, isTimed } from '../layers/overrides.js';
import { orNone, tidied } from '../layers/tidy.js';
import type { DocumentAccess } from '../peers/access.js';
import type { PastRevision } from '../record/history.js';
import type { Reading } from '../record/reconciler.js';
import type { Edit, EditOptions } from '../types.js';
import { GIVE_KEYS, requireFormat, requireRoomFor, requireSafeSecrets } from './conditions.js';
import { initialOf, noFields, refuseToImpose, requireDefaults } from './initial.js';
import { NOTHING_STORED } from './refusal.js';

/** What a change is made on. */
export interface Basis {
  reading: Reading;
  /** The running holders. Nothing if the writer has no need to know them. */
  holders?: readonly HolderRecord[];
}

/** Makes new content from what Redis holds. It runs again after a conflict. */
export interface ContentEdit {
  /** The content, if it does not depend on what is stored. */
  fixed?: Content;
  notes?: Pick<RevisionNotes, 'deleted' | 'rollbackOf'>;
  /** It concerns overrides or defaults, so the writer has to know every holder. */
  changesLayers?: boolean;
  /** It is refused if it brings an override with a field that no holder reads. */
  requiresReaders?: boolean;
  on(basis: Basis & { layering: Layering }): Edited | Promise<Edited>;
}

/** Without a `layering`, the one that the edit was given stays. */
type Edited = Draft & { layering?: Layering };

/** Makes an edit on the newest revision, as time has left it. Says whether that changes its overrides or defaults. */
export async function draftOf(
  access: DocumentAccess,
  edit: ContentEdit,
  { reading, holders }: Basis,
): Promise<Draft & { layering: Layering; isSameLayering: boolean }> {
  const { key, format, services } = access;
  const inherited = layeringAfter(reading.newest);
  if (inherited.overrides?.some(isTimed)) await services.connection.retry(() => services.clock.sync(key));
  const { content: base, layering: before } = tidied(format, inherited, reading.content, services.clock.now());
  const isFolded = base !== reading.content;
  const present = isFolded ? { ...reading, content: base } : reading;
  const { content, splices, layering = before } = await edit.on({ reading: present, holders, layering: before });
  if (edit.notes?.deleted) return { content, layering: {}, isSameLayering: true };
  requireSafeSecrets(access, holders ?? [], valueIn(present), content);
  requireRoomFor(key, layering.overrides);
  const textOf = ({ overrides, takesDefaults }: Layering): string => JSON.stringify([overrides, !takesDefaults]);
  const isSameLayering = !isFolded && textOf(layering) === textOf(before);
  return { content, splices: isFolded ? undefined : splices, layering, isSameLayering };
}

/** The content of the newest revision, unless there is none or it is a deletion. */
export const valueIn = ({ newest, content }: Reading): Content | undefined => (newest?.deleted ? undefined : content);

const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as Partial<PromiseLike<unknown>> | undefined)?.then === 'function';

/** Takes the value as it is now. */
export function setTo({ format, reconciler }: DocumentAccess, value: unknown): ContentEdit {
  const base = valueIn(reconciler.reading);
  const draft = format.encode(value, base);
  return {
    fixed: draft.content,
    on({ reading, holders }) {
      // What is sealed depends on the holders too.
      const stands = valueIn(reading) === base && !(holders && format.secrets.hasKeys);
      return stands ? draft : format.rebase(draft.content, valueIn(reading), { holders });
    },
  };
}

/** Stores past content again: byte for byte, but that its secrets are sealed under the first key. */
export const rollbackTo = (access: DocumentAccess, content: Content, past: PastRevision): ContentEdit => ({
  fixed: content,
  notes: { rollbackOf: past.revision },
  changesLayers: true,
  on({ reading, holders = [], layering: present }) {
    const { key, format } = access;
    const renews = format.secrets.isKeyOnAll(holders);
    const restored = afterRollback(past.overrides, present.overrides);
    const overrides = orNone(restored.map((override) => resealed(access, override, holders, renews)));
    if (overrides) requireFormat(key, holders, 'an override');
    const layering = { overrides, takesDefaults: past.isWhole ? undefined : true };
    return { content: format.resealed(content, valueIn(reading), { holders, renews }), layering };
  },
});

function resealed(
  access: DocumentAccess,
  override: Override,
  holders: readonly HolderRecord[],
  renews: boolean,
): Override {
  const { format } = access;
  if (!format.secrets.hasKeys) return override;
  const before = format.contentOf(ropeOf(JSON.stringify(override.values)));
  const content = format.resealed(before, before, { holders, renews });
  requireSafeSecrets(access, holders, before, content);
  return { ...override, values: format.dataOf(content) as Override['values'] };
}

/** Leaves the value and its overrides as they are, with every secret sealed under the first key. `onDue` gets the paths of those that were not. */
export function sealing(access: DocumentAccess, onDue: (paths: string[]) => void): ContentEdit {
  const { key, format } = access;
  if (!format.isJson)
    throw new BroadcastError('INVALID_OPTIONS', `"${key}" has a codec of its own, and is never sealed.`);
  if (!format.secrets.hasKeys)
    throw new BroadcastError('INVALID_OPTIONS', `There is no key to seal with. ${GIVE_KEYS}`);
  return {
    on({ reading, holders = [], layering }) {
      const base = storedIn(access, reading);
      if (!base) throw new BroadcastError('NOT_FOUND', `Nothing is stored as "${key}", so there is nothing to seal.`);
      const draft = format.encode(format.dataOf(base), base, { holders, renews: true });
      const overrides = layering.overrides?.map((override) => resealed(access, override, holders, true));
      const due = [
        ...format.secrets.newIn(format.dataOf(draft.content), format.dataOf(base)),
        ...(overrides ?? []).flatMap(({ values }, n) => format.secrets.newIn(values, layering.overrides?.[n]?.values)),
      ];
      onDue([...new Set(due.map(({ path }) => spellPath(path)))]);
      return {
        ...(base === reading.content ? draft : { content: draft.content }),
        layering: { ...layering, overrides },
      };
    },
  };
}

export function deletion({ key }: DocumentAccess): ContentEdit {
  return {
    notes: { deleted: true },
    on({ reading: { newest, seen }, holders }) {
      const objector = holders?.find(({ objectionToDelete }) => objectionToDelete);
      const objection = objector && `${objector.app}:${objector.id} ${objector.objectionToDelete}`;
      if (objection) throw new BroadcastError('CONFLICT', `"${key}" cannot be deleted: ${objection}.`);
      if (!newest && !seen.fingerprint) throw new BroadcastError('NOT_FOUND', `There is no document "${key}".`);
      return { content: NO_CONTENT };
    },
  };
}

/**
 * `initial` and `defaults` are the writer's own. `initial` stands in only where nothing is stored; an operator asks the holders
 * for theirs. `defaults` are shown to `change`, and not stored.
 */
export function updateBy(
  access: DocumentAccess,
  change: Edit<unknown>,
  { frozen, force, initial, defaults }: EditOptions & { force?: boolean; initial?: Content; defaults?: Content },
): ContentEdit {
  const { key, format, services } = access;
  if (typeof change !== 'function')
    throw new BroadcastError('INVALID_OPTIONS', 'update needs a function. To replace the value, use set.');
  const tooLate = (): never => {
    throw new BroadcastError('TIMEOUT', `The update of "${key}" took longer than timing.handlerMs. ${NOTHING_STORED}`);
  };
  return {
    async on({ reading, holders = [], layering }) {
      const stored = storedIn(access, reading);
      const own = stored ?? (defaults ? noFields() : initial && format.sealedInitial(initial));
      const base = own ?? (await initialOf(access, holders));
      if (!base) throw new BroadcastError('NOT_FOUND', `There is no document "${key}" to update. Use set.`);
      const usual = layering.takesDefaults && defaults ? format.inputOf(defaults) : undefined;
      const merged = usual === undefined ? undefined : merge(usual, format.inputOf(base));
      const changed = change(frozen ? (merged ?? format.inputOf(base)) : (copyJson(merged) ?? format.copyOf(base)));
      const value = isThenable(changed) ? await within(services.settings.timing.handlerMs, changed, tooLate) : changed;
      const toStore = usual === undefined ? value : withoutDefaults(value, usual, format.inputOf(base));
      const draft = format.encode(toStore, base, { holders });
      if (!stored && !force && defaults) requireDefaults(key, holders);
      if (!stored && !force && !holders.every(({ hasDefaults }) => hasDefaults))
        await refuseToImpose(access, holders, base, draft.content);
      return base === reading.content ? draft : { content: draft.content };
    },
  };
}

/** The newest revision, whoever can use it. */
function storedIn({ key, format }: DocumentAccess, reading: Reading): Content | undefined {
  const { newest, seen } = reading;
  const stored = valueIn(reading);
  if (stored) return stored;
  if (newest && !newest.deleted) {
    throw new BroadcastError('NOT_FOUND', `Redis has lost revision ${newest.number} of "${key}". Use set or rollback.`);
  }
  if (seen.unreadable) throw format.invalid(seen.unreadable);
  return seen.bytes && format.contentOf(seen.bytes, seen.fingerprint);
}
