// Places in a JSON value, and how they are spelt: with dots between the names, and `*` for any one member.
import { isList, type Members } from '../json-values.js';

/** A number is a position in a list. */
export type Path = readonly (string | number)[];

/** What a value has at one place. */
export interface Located {
  path: Path;
  value: unknown;
}

/** `null` stands for any member. */
export type Pattern = readonly (string | null)[];

/** A backslash makes a dot, an asterisk or a backslash part of the name. The empty text is the whole value. */
export function parsePattern(text: string): Pattern {
  const steps = text ? [''] : [];
  for (const [token] of text.matchAll(/\\[.*\\]|[^]/g))
    steps.push(token === '.' ? '' : (steps.pop() as string) + token);
  return steps.map((step) => (step === '*' ? null : step.replace(/\\([.*\\])/g, '$1')));
}

const spellName = (name: string): string => (name === '*' ? '\\*' : name.replace(/[.\\]/g, '\\$&'));

export const spellPath = (path: Path): string => path.map((step) => spellName(String(step))).join('.');

/** With `*` for each position in a list, so that it stays true when items move. */
export const spellPattern = (path: Path): string => path.map(spellStep).join('.');

export const spellStep = (step: string | number): string => (typeof step === 'number' ? '*' : spellName(step));

const MOST_NAMED = 20;

/** For a message. */
export function listPaths(places: readonly { path: Path }[]): string {
  const named = places.slice(0, MOST_NAMED).map(({ path }) => spellPath(path) || 'the whole value');
  return named.join(', ') + (places.length > MOST_NAMED ? ` and ${places.length - MOST_NAMED} more` : '');
}

export const isContainer = (value: unknown): value is Members => typeof value === 'object' && value !== null;

export const memberOf = (value: unknown, step: string | number): unknown =>
  isContainer(value) && Object.hasOwn(value, step) ? value[step] : undefined;

export const stepsIn = (container: object): Iterable<string | number> =>
  isList(container) ? container.keys() : Object.keys(container);

/** A frozen copy of an object or a list with other members, or the same one if none of them differs. */
export function mapMembers(container: Members, map: (member: unknown, step: string | number) => unknown): unknown {
  let copy: Members | undefined;
  for (const step of stepsIn(container)) {
    const member = map(container[step], step);
    if (member === container[step]) continue;
    copy ??= (isList(container) ? [...container] : { ...container }) as Members;
    copy[step] = member;
  }
  return copy ? Object.freeze(copy) : container;
}

/** The value with others at some of its places. All else keeps its identity. */
export function withReplaced(value: unknown, replacements: readonly Located[], depth = 0): unknown {
  if (replacements.length === 0) return value;
  const byStep = new Map<string | number | undefined, Located[]>();
  for (const each of replacements) if (!byStep.get(each.path[depth])?.push(each)) byStep.set(each.path[depth], [each]);
  const [whole] = byStep.get(undefined) ?? [];
  if (whole) return whole.value;
  return mapMembers(value as Members, (member, step) => withReplaced(member, byStep.get(step) ?? [], depth + 1));
}
