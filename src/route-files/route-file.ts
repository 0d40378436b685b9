import { refusal } from '#admin';
import { fromJeecg } from '../jeecg/import-routes.js';
import {
  capturedIn,
  describeProblem,
  findMistakes,
  findSettingMistakes,
  isRecord,
  type RouteProblem,
  type WrittenSettings,
} from '../routing/index.js';
import { DEFAULT_LIMITS, type FileLimits } from './file-text.js';
import { Placeholders } from './placeholders.js';
import { firstFew } from './problems.js';
import { type FileSection, overlay, sectionsOf } from './sections.js';
import { aboutFilterOrder } from './spring-filter-order.js';
import type { Notice } from './spring-notices.js';
import { isConditional, Profiles, valueFinder } from './spring-profiles.js';
import { fromSpringRoutes } from './spring-routes.js';
import { SpringSettings } from './spring-settings.js';

/** What a file says. */
export interface RouteFile {
  routes: unknown[];
  /** Nothing if it names none, not even as empty. */
  settings?: WrittenSettings;
  /** Why it must be refused. They are not thrown, so that the compiler's problems can be named with them. */
  mistakes: RouteProblem[];
  warnings: string[];
}

export interface FileOptions {
  /** Spring profiles, in place of the file's `spring.profiles.active`. */
  profile?: string;
  /** Values for placeholders. They come before the file's. */
  variables?: Record<string, string>;
  limits?: FileLimits;
}

/**
 * Reads the documents of a file: a bare list, `{ routes }` with any settings, or a Spring application's. Only an explicit
 * empty list, or discovery, gives a table without routes. Throws if there is no telling which routes are meant.
 */
export function readRouteFile(documents: readonly unknown[], options: FileOptions = {}): RouteFile {
  const all = sectionsOf(documents.map(imported));
  const { profiles, placeholders } = environmentOf(all, options);
  const sections = all.filter((one) => (one.affectsTable ? profiles.includes(one) : profiles.verdictOn(one)));
  const fill = (value: unknown): unknown => filled(value, placeholders, value);

  const spring = new SpringSettings(
    overlay(
      sections.map(({ gateway }) => gateway),
      fill,
    ),
  );
  const own = Object.entries(Object.assign({}, ...sections.map(({ settings }) => settings)) as WrittenSettings);
  const settings = { ...spring.settings, ...Object.fromEntries(own.map(([name, value]) => [name, fill(value)])) };
  const { list, isSpring } = listIn(sections, !!spring.settings.discovery);
  const notices = [...sections.flatMap((one) => one.notices), ...spring.notices];
  const listed = (isSpring ? withTokensAsPlaceholders(list) : list).map((route) =>
    withValues(route, placeholders, isSpring),
  );
  const routes = isSpring ? fromSpringRoutes(listed, notices) : listed;

  for (const [field] of own.filter(([name]) => name in spring.settings)) {
    notices.push({ level: 'refuse', field, message: "is also set in Spring's form; keep one" });
  }
  const allNotices = [...notices, ...aboutFilterOrder(spring.settings.defaultFilters, routes)];
  const problemsOf = (wanted: Notice['level']): RouteProblem[] =>
    allNotices.filter(({ level }) => level === wanted).map(({ field, message }) => ({ routeId: '', field, message }));
  const warnings = new Set([
    ...aboutEnvironment(all, profiles, placeholders),
    ...problemsOf('warn').map(describeProblem),
  ]);
  return {
    routes,
    settings: Object.keys(settings).length > 0 ? settings : undefined,
    mistakes: [...problemsOf('refuse'), ...findSettingMistakes(settings), ...findMistakes(routes)],
    warnings: [...firstFew([...warnings])],
  };
}

function imported(document: unknown): unknown {
  try {
    return fromJeecg(document);
  } catch (error) {
    throw refusal(422, `JeecgBoot's route table cannot be imported: ${(error as Error).message}.`);
  }
}

function environmentOf(
  sections: FileSection[],
  { profile, variables = {}, limits = DEFAULT_LIMITS }: FileOptions,
): { profiles: Profiles; placeholders: Placeholders } {
  const general = valueFinder(sections.filter((one) => !isConditional(one)));
  const early = new Placeholders(variables, general, limits.MAX_DOCUMENT_BYTES);
  const profiles = new Profiles(sections, profile, (value) => early.fill(value));
  const finders = sections.map((section) => ({ section, find: valueFinder([section]) }));
  const inFile = (name: string): string | undefined =>
    finders.findLast(({ section, find }) => find(name) !== undefined && profiles.includes(section))?.find(name);
  return { profiles, placeholders: new Placeholders(variables, inFile, limits.MAX_DOCUMENT_BYTES) };
}

function aboutEnvironment(sections: FileSection[], { active = [] }: Profiles, { defaulted }: Placeholders): string[] {
  const here = new Set(['default', ...sections.flatMap(({ profiles }) => profiles)]);
  return [
    ...active
      .filter((name) => !here.has(name))
      .map((name) => `The profile "${name}" is on, but no file of its own is read.`),
    ...[...defaulted].map((name) => `\${${name}} takes its default. You can give it another value, as with --var.`),
  ];
}

/** As in Spring, a profile's or a platform's list replaces the general one that comes before it. */
function listIn(sections: FileSection[], isOptional: boolean): { list: unknown[]; isSpring: boolean } {
  const listing = sections.filter(({ lists }) => lists.length > 0);
  const last = listing.at(-1);
  const [first, ...others] = (last && isConditional(last) ? [last] : listing).flatMap(({ lists }) => lists);
  if (others.length > 0) throw refusal(422, 'There is more than one list of routes. Join them into one.');
  const list = first?.list ?? (isOptional ? [] : undefined);
  if (Array.isArray(list)) return { list, isSpring: first?.isSpring ?? true };
  throw refusal(
    422,
    'Found no list of routes. Expected a list, "routes:" with a list, or an application.yml with ' +
      'spring.cloud.gateway.server.webflux.routes. To remove every route, give the empty list [].',
  );
}

/** Maven would put a value in for each `@name@`, so it needs one here too. */
const withTokensAsPlaceholders = (routes: unknown[]): unknown[] =>
  JSON.parse(JSON.stringify(routes).replace(/@([\w.-]{1,200})@/g, '$${$1}')) as unknown[];

/** A `${name}` that `whole` captures is no placeholder. */
function filled(value: unknown, placeholders: Placeholders, whole?: unknown): unknown {
  if (!JSON.stringify(value ?? null).includes('${')) return value;
  return placeholders.fill(value, capturedIn(JSON.stringify(whole ?? null)));
}

/** Outside Spring's form, disabled routes and users' metadata keep their `${...}`, so that an export reads back the same. */
function withValues(route: unknown, placeholders: Placeholders, isSpring: boolean): unknown {
  if (!isRecord(route) || !JSON.stringify(route).includes('${')) return route;
  if (!isSpring && String(route.enabled).toLowerCase() === 'false') return route;
  const fillMembers = (record: object, fill: (name: string, value: unknown) => unknown): unknown =>
    Object.fromEntries(Object.entries(record).map(([name, value]) => [name, fill(name, value)]));
  return fillMembers(route, (field, value) => {
    if (field !== 'metadata' || isSpring || !isRecord(value)) {
      return filled(value, placeholders, field === 'filters' ? route : undefined);
    }
    return fillMembers(value, (name, one) =>
      /^(?:cors|(?:connect|response)-timeout)$/.test(name) ? filled(one, placeholders) : one,
    );
  });
}
