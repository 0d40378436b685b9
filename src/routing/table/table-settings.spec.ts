import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import { explain } from '../../../test/proxy/gateway.js';
import { changedRouteIds, compileTable, describeProblem, type RouteProblem, TableSettings } from '../index.js';

const route = (id, more = {}) => ({ id, uri: `http://${id}.test`, predicates: [`Path=/${id}/**`], ...more });
const settingsOf = (written, services?) => TableSettings.compile(written, { services }) as TableSettings;
const targetOf = async (table, path) => {
  const { target, status } = await explain(table, { path });
  return target ?? status;
};
const KNOWN = ['blog', 'billing'];
const PREFIXED = settingsOf({ defaultFilters: ['PrefixPath=/one', 'PrefixPath=/two'] });

test("default filters come before a route's own", async () => {
  const table = compileTable([route('a', { filters: ['PrefixPath=/own'] })], { settings: PREFIXED });
  expect(await targetOf(table, '/a')).toBe('http://a.test/own/two/one/a');
});

test('new defaults reach unchanged routes, drafted ones and last good versions', async () => {
  const good = compileTable([route('a'), route('b')]);
  const definitions = [good.definitions[0], route('b', { order: 'x' })];
  const previous = compileTable(definitions, { previous: good });
  const table = compileTable(definitions, { previous, draft: good, settings: PREFIXED });
  expect([await targetOf(table, '/a'), await targetOf(table, '/b')]).toEqual([
    'http://a.test/two/one/a',
    'http://b.test/two/one/b',
  ]);
});

test('a route that a default filter does not fit is not served without it', async () => {
  const previous = compileTable([route('a')]);
  const table = compileTable(previous.definitions, {
    previous,
    settings: settingsOf({ defaultFilters: ['SetPath=/{x}'] }),
  });
  expect(table.problems).toMatchObject([{ routeId: 'a', field: 'defaultFilters[0]' }]);
  expect(await targetOf(table, '/a')).toBe(503);
});

test('an edit of one route, or of CORS, compiles no other route', () => {
  const previous = compileTable([route('a'), route('b')], { settings: PREFIXED });
  const settings = settingsOf({ ...PREFIXED.written, cors: { '/**': {} } });
  const table = compileTable(previous.definitions.with(1, route('b', { order: 1 })), { previous, settings });
  expect(changedRouteIds(previous, table)).toEqual(['b']);
});

test("a route's timeout comes before the table's", () => {
  const settings = settingsOf({ timeouts: { connect: 100, response: '2s' } });
  const { routes } = compileTable([route('a'), route('b', { metadata: { 'response-timeout': 5 } })], { settings });
  expect(routes.map(({ options }) => options)).toEqual([
    { connectMs: 100, responseMs: 2000 },
    { connectMs: 100, responseMs: 5 },
  ]);
});

test("the manual's example loads", () => {
  const [, example] = /## Settings\n.*?```yaml\n(.*?)```/s.exec(
    readFileSync('docs/gateway/routes.md', 'utf8'),
  ) as string[];
  const { routes, ...written } = load(example) as { routes: unknown[] };
  const settings = settingsOf(written, () => KNOWN);
  expect(compileTable(routes, { settings }).routes.map(({ id }) => id)).toEqual(['shop', 'discovery:blog']);
});

test('every mistake is named', () => {
  const written = {
    later: 1,
    discovery: { include: [] },
    defaultFilters: ['Captcha'],
    cors: { maxAge: 1 },
    timeouts: { read: 1 },
  };
  expect((TableSettings.compile(written) as RouteProblem[]).map(describeProblem)).toEqual(
    [
      /^later: unknown/,
      /^discovery: include/,
      /^defaultFilters\[0]: .*Captcha/,
      /^cors\[maxAge]: .*path/,
      /^timeouts: .*read/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

describe('discovery', () => {
  const idsOf = (table, ...paths) => Promise.all(paths.map(async (path) => (await explain(table, { path })).routeId));

  test('follows the services, after every listed route', async () => {
    let services = ['Shop', 'blog', 'secret', '*'];
    const settings = settingsOf({ discovery: { lowerCaseServiceId: true, exclude: ['SECRET'] } }, () => services);
    const table = compileTable([route('blog', { order: 99_999 })], { settings });
    expect(await idsOf(table, '/shop/x', '/blog', '/secret', '/news')).toEqual(['discovery:shop', 'blog', null, null]);
    const shop = table.route('discovery:shop');
    services = ['Shop', 'news'];
    expect(await idsOf(table, '/news')).toEqual(['discovery:news']);
    expect(table.route('discovery:shop')).toBe(shop);
    expect(changedRouteIds(table, compileTable(table.definitions, { previous: table }))).toEqual([
      'discovery:shop',
      'discovery:news',
    ]);
  });

  test('is no way round a route that guards a path', async () => {
    const guard = { id: 'guard', uri: 'no://op', predicates: ['Path=/shop/admin/**'], filters: ['SetStatus=403'] };
    const table = compileTable([guard], { settings: settingsOf({ discovery: { include: 'shop' } }) });
    const paths = ['/shop/admin', '/Shop/admin', '/shop//admin', '/%73hop;a/admin'];
    expect(await Promise.all(paths.map((path) => targetOf(table, path)))).toEqual([403, 404, 400, 403]);
  });
});
