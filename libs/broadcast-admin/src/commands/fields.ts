// `set` and `unset`, which change some fields of a document.
import type { AdminApi, DocumentApi, DocumentDescription, DocumentValue } from '../contract/api.js';
import { readOrInitial } from '../contract/initial.js';
import { hasStatus } from '../contract/problem.js';
import { formatPath, isRecord, layOver, type Members, type Path, valueAt } from '../contract/values/json.js';
import { hasMask } from '../contract/values/secrets.js';
import { type Assignment, parseAssignment, parseSteps, pathIn, withAssigned } from './assignments.js';
import { type OverrideFlags, termsOf } from './override-options.js';
import type { ChangeFlags } from './shared/options.js';
import { carryOutPlans, type Plan } from './shared/plans.js';
import { planOf } from './subjects.js';
import { withAdmin } from './target.js';
import { warn } from './terminal/output.js';

/** How often a command starts again because someone else has written in between. */
const MOST_ATTEMPTS = 10;

/** A layer replaces a list whole, so one item of it would take the place of all. */
function refuseIntoList(path: Path, known: unknown, value: unknown, isOverride: boolean): void {
  for (const [depth, name] of path.entries()) {
    const above = path.slice(0, depth);
    const [list, own] = [valueAt(known, above), valueAt(value, above)];
    const isList = Array.isArray(list) || (isOverride && list === undefined && typeof name === 'number');
    if (!isList || own !== undefined) continue;
    const cause = isOverride ? 'which an override replaces whole' : 'of which nothing is stored';
    throw new Error(`${formatPath(path)} leads into a list, ${cause}. Give the whole of ${formatPath(above)}.`);
  }
}

/** Gives the stored value with the assignments, or for an override only them. */
async function assign(
  { value: stored, isWhole }: DocumentValue,
  assignments: Assignment[],
  document: DocumentApi,
  isOverride: boolean,
): Promise<unknown> {
  let asked: Promise<DocumentDescription> | undefined;
  const describe = (): Promise<DocumentDescription> => (asked ??= document.describe());
  // What a path means, and of what type its field is, may show only in the holders' defaults.
  const isAllStored = assignments.every(({ steps }) => valueAt(stored, pathIn(stored, steps)) !== undefined);
  const { examples = [] } = isAllStored || isWhole ? {} : await describe();
  let value = isOverride ? {} : stored;
  for (const { steps, member, isBareText } of assignments) {
    const known = [value, stored, ...examples].reduce((upper, lower) => layOver(lower, upper));
    const path = pathIn(known, steps);
    const kind = typeof valueAt(known, path);
    // With no schema to object, the text `off` or `flase` would turn a switch on.
    if (isBareText && (kind === 'boolean' || kind === 'number') && !(await describe()).schema) {
      const expected = kind === 'boolean' ? 'true or false' : 'a number';
      throw new Error(`${formatPath(path)} is ${expected}, and this is text. If that is meant, write it as '"text"'.`);
    }
    refuseIntoList(path, known, value, isOverride);
    // Throws if the path leads through a field that is no object.
    withAssigned(known, path, member);
    value = withAssigned(value, path, member);
  }
  return value;
}

/** Carries out a plan that is made on the stored value, and makes it again if that changes in between. */
function changeFields(
  key: string,
  flags: ChangeFlags,
  planOn: (current: DocumentValue, admin: AdminApi) => Plan | Promise<Plan>,
): Promise<void> {
  return withAdmin(async (admin) => {
    for (let attempt = 1; ; attempt++) {
      const current = await readOrInitial(admin.document(key));
      if (current.value === undefined) throw new Error(`${current.problem} Replace the whole value, with "apply".`);
      const plan = await planOn(current, admin);
      try {
        return await carryOutPlans([plan], flags);
      } catch (error) {
        if (!hasStatus(error, 412) || attempt === MOST_ATTEMPTS) throw error;
        warn('Someone else has just changed it. Trying again on their revision.');
      }
    }
  });
}

export async function set(
  key: string,
  texts: string[],
  flags: ChangeFlags & OverrideFlags & { add?: boolean },
): Promise<void> {
  const [assignments, terms] = [texts.map(parseAssignment), termsOf(flags)];
  await changeFields(key, flags, async (current, admin) => {
    if (terms && !isRecord(current.value)) throw new Error(`"${key}" is not an object, so it takes no overrides.`);
    const value = await assign(current, assignments, admin.document(key), terms !== undefined);
    const own = { ifRevisionId: current.revisionId, add: flags.add ?? false };
    if (terms) return planOf(admin, key, { kind: 'override', override: { values: value as Members, ...terms } }, own);
    const inPlace = (hasMask(value) && !assignments.some(({ member }) => hasMask(member))) || undefined;
    return planOf(admin, key, { kind: 'set', value }, { ...own, edit: true, inPlace });
  });
}

export async function unset(key: string, texts: string[], flags: ChangeFlags): Promise<void> {
  const fields = texts.map((text, at) => {
    const steps = text.includes('=') ? undefined : parseSteps(text);
    if (!steps) throw new Error(`Write each field as a path, such as log.level. Number ${at + 1} is not.`);
    return steps;
  });
  await changeFields(key, flags, ({ value, revisionId: ifRevisionId }, admin) => {
    const paths = fields.map((steps) => formatPath(pathIn(value, steps)));
    return planOf(admin, key, { kind: 'unset', paths }, { ifRevisionId });
  });
}
