// Sorts what one document of a file says into routes, settings and the rest.
import { distance } from 'fastest-levenshtein';
import { refusal } from '#admin';
import { isRecord, relaxed, SETTING_NAMES, type WrittenSettings } from '../routing/index.js';
import { aboutGatewaySetting, aboutOtherSetting, isGatewaySetting, type Notice } from './spring-notices.js';
import { conditionsIn, type Section } from './spring-profiles.js';
import { nest, type PathValue, type Property, propertiesOf, relativeTo } from './spring-properties.js';

/** WebFlux's and MVC's, each before and since Spring Cloud 2025. */
const GATEWAY_PREFIX = /^spring\.cloud\.gateway(?:\.server\.web(?:flux|mvc)|\.mvc)?(?=\.)/;
const APPLIED = /^(?:defaultfilters|globalcors|discovery\.locator)\b/;
const mostTyposIn = (name: string): number => (name.length > 4 ? 2 : 1);

export interface FileSection extends Section {
  lists: { list: unknown; isSpring: boolean }[];
  /** Those in the table's own form. */
  settings: WrittenSettings;
  /** The rest of Spring's gateway section, without its prefix. */
  gateway: Property[];
  notices: Notice[];
  affectsTable: boolean;
}

export function sectionsOf(documents: readonly unknown[]): FileSection[] {
  const isTable = documents.some((one) => Array.isArray(one) || (isRecord(one) && one.routes !== undefined));
  return documents.map((document) => sectionOf(document, isTable));
}

/** `isTable`: the file has the table's own form, whose settings may be in any of its documents. */
function sectionOf(document: unknown, isTable: boolean): FileSection {
  const section: FileSection = {
    properties: [],
    profiles: [],
    lists: [],
    settings: {},
    gateway: [],
    notices: [],
    affectsTable: true,
  };
  if (Array.isArray(document)) section.lists.push({ list: document, isSpring: false });
  if (!isRecord(document)) return section;
  if (document.loaded === false) throw refusal(422, 'This came from an instance that had no table yet.');
  // YAML takes such a comment for the start of the next key, which may be a setting.
  if (Object.keys(document).some((key) => /^\/[/*]/.test(key))) {
    throw refusal(422, 'A comment starts with #, not with // or /*.');
  }

  const { routes: plain, ...rest } = document;
  if (plain !== undefined) section.lists.push({ list: plain, isSpring: false });
  section.properties = propertiesOf(isTable ? takeSettings(rest, section) : rest);
  Object.assign(section, conditionsIn(section.properties));

  if (!isTable && section.properties.some(({ key }) => /^defaultfilters\b/.test(key))) {
    const message = "has no effect here; put it beside the routes, in Spring's gateway section";
    section.notices.push({ level: 'refuse', field: 'defaultFilters', message });
  }

  const routes: PathValue[] = [];
  for (const property of section.properties) {
    const prefix = GATEWAY_PREFIX.exec(property.key)?.[0];
    // People also paste the gateway's section by itself, `routes` and all.
    const isPasted = isTable && (APPLIED.test(property.key) || isGatewaySetting(property.key));
    if (!prefix && !isPasted) {
      section.notices.push(...aboutOtherSetting(property));
      continue;
    }
    const local = prefix ? relativeTo(prefix, property) : property;
    if (/^routes(?:\.|$)/.test(local.key)) routes.push([local.path.slice(1), local.value]);
    else section.gateway.push(local);
  }
  if (routes.length > 0) section.lists.push({ list: nest(routes, 'routes'), isSpring: true });

  const matters = (property: Property): boolean =>
    aboutGatewaySetting(property).length > 0 || /^x?forwarded\b/.test(property.key);
  section.affectsTable =
    section.lists.length > 0 ||
    Object.keys(section.settings).length > 0 ||
    section.gateway.some(matters) ||
    section.notices.some(({ level }) => level === 'refuse');
  return section;
}

/** Gives the other members. They are no mistake, since they may hold anchors and the values of placeholders. */
function takeSettings(members: Record<string, unknown>, { settings, notices }: FileSection): Record<string, unknown> {
  const left = Object.entries(members).filter(([field, value]) => {
    const name = SETTING_NAMES.find(
      (known) => distance(relaxed(known), relaxed(field.slice(0, 100))) <= mostTyposIn(known),
    );
    const isSpringLocator =
      name === 'discovery' && isRecord(value) && Object.keys(value).some((key) => /^locator\b/.test(key));
    if (!name || isSpringLocator) return true;
    if (relaxed(name) === relaxed(field) && !(name in settings)) {
      if (value !== null) settings[name] = value;
      return false;
    }
    // To drop misspelt default filters could drop authentication.
    notices.push({
      level: name === 'defaultFilters' ? 'refuse' : 'warn',
      field,
      message: `has no effect; the setting is "${name}"`,
    });
    return true;
  });
  return Object.fromEntries(left);
}

/** The properties of several documents, filled in. A later value replaces an earlier one, and a list a whole list. */
export function overlay(layers: Property[][], fill: (value: unknown) => unknown): Property[] {
  const rootOf = ({ key }: Property): string => key.replace(/\.\d+(?:\..*)?$/, '');
  const merged = layers.reduce((earlier, layer) => {
    const replaced = new Set(layer.map(rootOf));
    return [...earlier.filter((property) => !replaced.has(rootOf(property))), ...layer];
  }, []);
  // All at once, since a filter's `${name}` may be captured in another of its arguments.
  const values = fill(merged.map(({ value }) => value)) as unknown[];
  return merged.map((property, at) => ({ ...property, value: values[at] }));
}
