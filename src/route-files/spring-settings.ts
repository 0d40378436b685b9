// From the properties of Spring's gateway section to a table's settings.
import { flagIn, type WrittenSettings } from '../routing/index.js';
import { aboutGatewaySetting, isEmpty, type Notice, unknownToSpring } from './spring-notices.js';
import { isAtOrBelow, nest, type PathValue, type Property, relativeTo } from './spring-properties.js';
import { fromSpringDefaults } from './spring-routes.js';

const FORWARDING = ['For', 'Host', 'Port', 'Proto', 'Prefix'];
const CORS_KEYS =
  /\.(?:allowed(?:origins|originpatterns|methods|headers)|exposedheaders|allow(?:credentials|privatenetwork)|maxage)(?:\.\d+)?$/;
const LOCATOR = 'discovery.locator';

/** The names in `serviceId == 'a' || serviceId == 'b'`, or in its opposite. Nothing for any other expression. */
function comparedNames(expression: string, operator: '==' | '!=', joint: RegExp): string[] | undefined {
  const comparison = new RegExp(`^serviceId ?${operator} ?'([^']+)'$`);
  const names = expression.split(joint).map((part) => comparison.exec(part.trim())?.[1]);
  return names.includes(undefined) ? undefined : (names as string[]);
}

/** Reads the settings that it knows. `notices` tell of all the others. */
export class SpringSettings {
  readonly settings: WrittenSettings = {};
  readonly notices: Notice[] = [];

  /** The keys and paths of `unread` are without the section's prefix. */
  constructor(private unread: Property[]) {
    const removals = this.forwardingFilters();
    const filters = fromSpringDefaults(this.take('defaultfilters') ?? '', this.notices);
    // Only [] says that there are to be none. A key whose items are all commented out names no setting.
    if (filters !== '' || removals.length > 0) {
      this.settings.defaultFilters = [...removals, ...(isEmpty(filters) ? [] : [filters].flat())];
    }
    this.readCors();
    this.readTimeouts();
    this.readDiscovery();
    this.notices.push(...this.unread.flatMap(aboutGatewaySetting));
  }

  private takeAll(key: string): Property[] {
    const taken = this.unread.filter((property) => isAtOrBelow(property, key));
    this.unread = this.unread.filter((property) => !isAtOrBelow(property, key));
    return taken.map((property) => relativeTo(key, property));
  }

  private take(key: string): unknown {
    const entries = this.takeAll(key).map(({ path, value }): PathValue => [path, value]);
    return entries.length > 0 ? nest(entries, key) : undefined;
  }

  /** For what is on unless it is turned off. */
  private isOff(key: string): boolean {
    const field = this.unread.find((property) => isAtOrBelow(property, key))?.name ?? key;
    const value = this.take(key) ?? '';
    const flag = flagIn(value);
    if (flag === undefined && value !== '')
      this.notices.push({ level: 'refuse', field, message: 'must be true or false' });
    return flag === false;
  }

  /** The proxy always adds these headers, and a filter can take them off again. */
  private forwardingFilters(): string[] {
    const allOff = this.isOff('xforwarded.enabled');
    const names = FORWARDING.filter((name) => this.isOff(`xforwarded.${name.toLowerCase()}enabled`) || allOff);
    const headers = [
      ...names.map((name) => `X-Forwarded-${name}`),
      ...(this.isOff('forwarded.enabled') ? ['Forwarded'] : []),
    ];
    return headers.map((header) => `RemoveRequestHeader=${header}`);
  }

  private readCors(): void {
    const byPath = new Map<string, PathValue[]>();
    for (const { name, key, path, value } of this.takeAll('globalcors.corsconfigurations')) {
      const [pattern, ...rest] = path;
      if (pattern === undefined) continue;
      const entries = byPath.get(pattern) ?? [];
      byPath.set(pattern, entries);
      // Every key of a rule grants something, so to go without a misspelt one is safe.
      if (rest.length === 0 || CORS_KEYS.test(key)) entries.push([rest, value]);
      else this.notices.push(unknownToSpring(name));
    }
    const rules = [...byPath].map(([pattern, entries]) => [
      pattern,
      entries.length > 0 ? nest(entries, `cors[${pattern}]`, true) : {},
    ]);
    if (rules.length > 0) this.settings.cors = Object.fromEntries(rules);
  }

  private readTimeouts(): void {
    const connect = this.take('httpclient.connecttimeout');
    // The second is Gateway MVC's name.
    const response = this.take('httpclient.responsetimeout') ?? this.take('httpclient.readtimeout');
    const given = Object.entries({ connect, response }).filter(([, value]) => !isEmpty(value ?? null));
    if (given.length > 0) this.settings.timeouts = Object.fromEntries(given);
  }

  private readDiscovery(): void {
    const enabled = this.take(`${LOCATOR}.enabled`);
    if (flagIn(enabled ?? false) === false) {
      if (enabled !== undefined) this.settings.discovery = false;
      return void this.takeAll(LOCATOR);
    }
    const lowerCaseServiceId = this.take(`${LOCATOR}.lowercaseserviceid`) ?? false;
    const typed = (value: unknown): unknown => flagIn(value) ?? value;
    this.settings.discovery = {
      enabled: typed(enabled),
      lowerCaseServiceId: typed(lowerCaseServiceId),
      ...this.services(),
    };

    this.take(`${LOCATOR}.routeidprefix`);
    const url = this.take(`${LOCATOR}.urlexpression`);
    if (url !== undefined && !/^"'lb:\/\/' ?\+ ?serviceId"$/.test(JSON.stringify(url)))
      this.refuseSpel('url-expression');
    if (this.take(`${LOCATOR}.predicates`) !== undefined) this.refuseSpel('predicates');
    const filters = this.take(`${LOCATOR}.filters`);
    if (filters !== undefined && JSON.stringify([filters].flat()) !== '["StripPrefix=1"]') this.refuseSpel('filters');
  }

  private services(): object {
    const written = this.take(`${LOCATOR}.includeexpression`) ?? true;
    if (flagIn(written)) return {};
    const expression = typeof written === 'string' ? written.replace(/\s+/g, ' ') : '';
    const include = comparedNames(expression, '==', /\|\|| or /i);
    const exclude = comparedNames(expression, '!=', /&&| and /i);
    if (include ?? exclude) return include ? { include } : { exclude };
    this.refuseSpel('include-expression', "compare names, as in serviceId == 'a' || serviceId == 'b'");
    return {};
  }

  private refuseSpel(name: string, remedy = 'write an lb:// route for each service'): void {
    this.notices.push({
      level: 'refuse',
      field: `${LOCATOR}.${name}`,
      message: `SpEL is not evaluated here; ${remedy}`,
    });
  }
}
