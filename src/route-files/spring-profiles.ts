// Which documents of a file count, and what a placeholder finds in them.
import { refusal } from '#admin';
import { relaxed } from '../routing/index.js';
import type { Property } from './spring-properties.js';

const ON_PROFILE = /^spring\.(?:profiles|config\.activate\.onprofile)(?:\.\d+)?$/;
const ON_PLATFORM = 'spring.config.activate.oncloudplatform';
const PLATFORM = 'spring.main.cloud-platform';
/** Spring's `CloudPlatform`. */
const PLATFORMS = ['none', 'aws-ecs', 'azure-app-service', 'cloud-foundry', 'heroku', 'kubernetes', 'nomad', 'sap'];

/** One document of a file. It counts if both its conditions hold. */
export interface Section {
  properties: Property[];
  /** The profiles that it is for. None means all. */
  profiles: string[];
  /** The cloud platform that it is for, if only one. */
  platform?: string;
}

const namesIn = (value: unknown): string[] =>
  [value ?? []]
    .flat()
    .flatMap((one) => (typeof one === 'string' ? one : JSON.stringify(one)).split(','))
    .map((name) => name.trim())
    .filter(Boolean);

export const conditionsIn = (properties: readonly Property[]): Pick<Section, 'profiles' | 'platform'> => ({
  profiles: properties.filter(({ key }) => ON_PROFILE.test(key)).flatMap(({ value }) => namesIn(value)),
  platform: namesIn(properties.findLast(({ key }) => key === ON_PLATFORM)?.value)[0],
});

export const isConditional = ({ profiles, platform }: Section): boolean =>
  profiles.length > 0 || platform !== undefined;

/** The last single value of this name. As in Spring, only a name in lower case finds other spellings too. */
export function valueFinder(sections: readonly Section[]): (name: string) => string | undefined {
  const indexBy = (spelling: 'name' | 'key'): Map<string, Property> => {
    const singles = sections
      .flatMap(({ properties }) => properties)
      .filter(({ value }) => value === null || typeof value !== 'object');
    return new Map(singles.map((property) => [property[spelling], property]));
  };
  // Made when first needed, since most files have no placeholder.
  let byKey: Map<string, Property> | undefined;
  let byName: Map<string, Property> | undefined;
  return (name) => {
    const found = /^[a-z\d.-]+$/.test(name)
      ? (byKey ??= indexBy('key')).get(relaxed(name))
      : (byName ??= indexBy('name')).get(name);
    return found && String((found.value as string | number | boolean | null) ?? '');
  };
}

type Fill = (value: unknown) => unknown;

const isUnfilled = (name: string): boolean => /\$\{|@/.test(name);
const isAboutProfiles = ({ key }: Property): boolean => key.startsWith('spring.profiles.');

/** Spring finds the platform out where it runs, unless a property names it. */
function platformOf(fill: Fill): string | undefined {
  const name = String(fill(`\${${PLATFORM}}`));
  if (isUnfilled(name)) return undefined;
  if (PLATFORMS.some((known) => relaxed(known) === relaxed(name))) return relaxed(name);
  throw refusal(422, `${PLATFORM} is "${name}", and must be one of ${PLATFORMS.join(', ')}.`);
}

/** The list that each document gives for `spring.profiles.<name>`, for those that give one. */
function listsOf(sections: readonly Section[], name: string, fill: Fill): string[][] {
  const wanted = relaxed(`spring.profiles.${name}`);
  return sections
    .map(({ properties }) => properties.filter(({ key }) => key.replace(/\.\d+$/, '') === wanted))
    .filter((found) => found.length > 0)
    .map((found) => found.flatMap(({ value }) => namesIn(fill(value))));
}

function holds(condition: string, active: readonly string[]): boolean {
  if (/[()]/.test(condition)) {
    throw refusal(422, `The profile expression "${condition}" is not supported. Write it without parentheses.`);
  }
  const isTrue = (term: string): boolean => active.includes(term.replace('!', '').trim()) !== term.includes('!');
  return condition.split('|').some((part) => part.split('&').every(isTrue));
}

/** The profiles that are on, and the platform. Where neither the file nor the caller says, that is decided where Spring runs. */
export class Profiles {
  /** Nothing if they are not known. */
  readonly active: string[] | undefined;
  private readonly known: Set<string>;
  private readonly platform: string | undefined;
  /** A platform whose document has a say in the profiles, while the platform is not known. */
  private readonly decidingPlatform: string | undefined;

  constructor(sections: readonly Section[], chosen: string | undefined, fill: Fill) {
    this.platform = sections.some(({ platform }) => platform) ? platformOf(fill) : undefined;
    const anyProfile = sections.filter(({ profiles }) => profiles.length === 0);
    const general = anyProfile.filter((section) => this.isOnPlatform(section));
    // A later list replaces an earlier one. Only `include` adds up.
    const listed = (name: string): string[] => listsOf(general, name, fill).at(-1) ?? [];
    const included = listsOf(general, 'include', fill).flat();

    const groups = general
      .flatMap(({ properties }) => properties)
      .filter(({ key }) => key.startsWith('spring.profiles.group.'))
      .map(({ path }) => path[3] ?? '');
    const written = sections
      .flatMap(({ profiles }) => profiles)
      .flatMap((condition) => condition.match(/[^\s!&|()]+/g) ?? []);
    this.known = new Set(['default', ...written, ...groups, ...listed('active'), ...listed('default')]);
    const unknown = namesIn(chosen).find((name) => !this.known.has(name));
    if (unknown !== undefined) throw this.chooseProfile(`No document is for "${unknown}"`);

    const hasSay = (one: Property): boolean =>
      isAboutProfiles(one) && (chosen === undefined || !one.key.startsWith('spring.profiles.active'));
    this.decidingPlatform = anyProfile.find(
      (section) => this.isOnPlatform(section) === undefined && section.properties.some(hasSay),
    )?.platform;
    const asked = chosen === undefined ? listed('active') : namesIn(chosen);
    const defaults = listed('default');
    if (this.decidingPlatform || asked.length + defaults.length === 0) return;

    const named = [...included, ...(chosen?.trim() === 'default' ? [] : asked)];
    const fallback = defaults.length > 0 ? defaults : ['default'];
    const active = new Set(named.length > 0 ? named : fallback);
    for (const name of active) for (const member of listed(`group.${name}`)) active.add(member);
    if (![...active].some(isUnfilled)) this.active = [...active];
  }

  /** Whether a document counts. Nothing if that cannot be known. */
  verdictOn(section: Section): boolean | undefined {
    const [isOnPlatform, hasProfile] = [this.isOnPlatform(section), this.hasProfile(section)];
    return isOnPlatform === false || hasProfile === false ? false : isOnPlatform && hasProfile;
  }

  /** Throws if that cannot be known. So ask only about a document that affects the table. */
  includes(section: Section): boolean {
    const verdict = this.verdictOn(section);
    if (verdict !== undefined) return verdict;
    const platform = this.hasProfile(section) ? section.platform : this.decidingPlatform;
    if (platform === undefined) throw this.chooseProfile('The routes depend on the Spring profile');
    const remedy = `Give a value, as with --var ${PLATFORM}=${platform}, or =none`;
    throw refusal(422, `The routes depend on the cloud platform. ${remedy}.`);
  }

  private isOnPlatform({ platform }: Section): boolean | undefined {
    if (platform === undefined) return true;
    return this.platform === undefined ? undefined : this.platform === relaxed(platform);
  }

  private hasProfile({ profiles }: Section): boolean | undefined {
    const { active } = this;
    return profiles.length === 0 || (active && profiles.some((condition) => holds(condition, active)));
  }

  private chooseProfile(cause: string): Error {
    return refusal(422, `${cause}. Choose one, as with --profile: ${[...this.known].join(', ')}.`);
  }
}
