import fc from 'fast-check';
import { yaml } from '#admin';
import { DEFAULT_LIMITS, parseDocuments } from './file-text.js';
import { refuseIfAny } from './problems.js';
import { readRouteFile } from './route-file.js';

const parse = (text: string | Buffer, format: 'yaml' | 'json' = 'yaml', limits = DEFAULT_LIMITS) =>
  parseDocuments(Buffer.from(text), format, limits);
function routesIn(documents, profile?: string) {
  const { routes, mistakes } = readRouteFile(documents, { profile });
  refuseIfAny(mistakes);
  return routes;
}
const read = (text: string | Buffer, profile?: string) => routesIn(parse(text), profile);

const SHOP = { id: '商店', uri: 'http://shop', predicates: ['Path=/shop/**'] };
const LIST = JSON.stringify([SHOP]);
const spring = (more: string) => `spring:\n  cloud:\n    gateway:\n      routes: ${LIST}\n      ${more}\n`;

describe('settings apart from the routes', () => {
  const GUARD = 'default-filters: [ForwardAuth=http://auth]';

  test.each([`${GUARD}\n---\nroutes: ${LIST}`, `${LIST}\n---\n${GUARD}`])('count in %j', (text) => {
    expect(readRouteFile(parse(text)).settings).toEqual({ defaultFilters: ['ForwardAuth=http://auth'] });
  });

  test("are not taken from an application's own properties, but its default filters are not dropped", () => {
    expect(readRouteFile(parse(`${spring('')}cors: { own: 1 }`))).toMatchObject({ settings: undefined, mistakes: [] });
    expect(() => read(spring('') + GUARD)).toThrow('defaultFilters: has no effect here');
  });

  test('are not suspected in a `port`', () => {
    expect(readRouteFile(parse(`port: 8080\nroutes: ${LIST}`)).warnings).toEqual([]);
  });
});

describe('the shapes of a file', () => {
  test.each(
    Object.entries({
      'a bare list': '# 路由\n- id: 商店 # the shop\n  uri: http://shop\n  predicates:\n  - Path=/shop/**\n',
      'what GET /routes gives': `{"revision": 3, "routes": ${LIST}, "loaded": true, "state": "applied"}`,
      'JSON with a BOM, CRLF and tabs': `\ufeff${JSON.stringify([SHOP], null, '\t').replaceAll('\n', '\r\n')}`,
      "Spring's old path": spring(''),
      "Spring's new path": `spring: {cloud: {gateway: {server: {webflux: {routes: ${LIST}}}}}}`,
      'dotted keys in any case': `spring.cloud:\n  Gateway.server.web-flux:\n    routes: ${LIST}`,
      'indexed keys': [
        'spring.cloud.gateway:',
        '  routes[0].ID: 商店',
        '  routes[0].uri: http://shop',
        '  routes[0]:',
        '    predicates[0]: Path=/shop/**',
      ].join('\n'),
      'several documents': `---\nserver.port: 80\n---\n${spring('')}---\n`,
      'a profile that says nothing of routing': `${spring('')}---\nspring.config.activate.on-profile: '!dev'\nserver.port: 1`,
      'anchors and merge keys': 'x: &x {uri: "http://shop"}\nroutes: [{id: 商店, <<: *x, predicates: [Path=/shop/**]}]',
      'harmless settings': spring('metrics.enabled: true\n      discovery.locator: {enabled: false, x: y}'),
      "an app's own properties": `${spring('')}filter.words: [a]\nhttpclient.size: 1`,
      'no default filters': spring('default-filters: []'),
    }),
  )('%s', (_, text) => expect(read(text)).toEqual([SHOP]));

  test('indexed members keep the order of their numbers, and argument names keep their dots', () => {
    const text = `spring.cloud.gateway.routes:
      - id: a
        filters[10]: B
        filters[2]: { name: A, args: { redis-rate-limiter.burstCapacity: 2 } }
        metadata: { cors.allowedOrigins: ['*'], Name: { 404: a.b } }`;
    expect(read(text)).toEqual([
      {
        id: 'a',
        filters: [{ name: 'A', args: { 'redis-rate-limiter.burstCapacity': 2 } }, 'B'],
        metadata: { cors: { allowedOrigins: ['*'] }, Name: { 404: 'a.b' } },
      },
    ]);
  });

  test.each(['[]', 'routes: []', 'spring.cloud.gateway.routes: []'])('%s empties the table', (text) =>
    expect(read(text)).toEqual([]),
  );

  test.each([
    '',
    '# soon\n',
    '---\n---\n',
    '{}',
    'null',
    'hello',
    'routes:',
    'routes: {}',
    'routes: ""',
    'server: {port: 80}',
    'spring.cloud.gateway.routes:',
    'spring.cloud.gateway.routes: {}',
    JSON.stringify(SHOP),
  ])('%j does not', (text) => expect(() => read(text)).toThrow('Found no list of routes'));

  test('nor does the answer of an instance that had no table', () => {
    expect(() => read('{"revision": 0, "routes": [], "loaded": false}')).toThrow('had no table');
  });

  test.each([
    [`${LIST}\n---\n${LIST}`, 'more than one list'],
    [`routes: []\n${spring('')}`, 'more than one list'],
    [spring(`server.webflux.routes: ${LIST}`), 'routes is set twice'],
    ['spring.cloud.gateway:\n  routes[0]: {id: a}\n  routes[0].id: b', 'routes[0].id is set twice'],
  ])('refuses to choose between lists: %j', (text, cause) => expect(() => read(text)).toThrow(cause));
});

describe('placeholders', () => {
  const withFields = (fields: object) => routesIn([[{ ...SHOP, ...fields }]]);

  test.each([
    [{ uri: 'lb://${shop.name}' }, 'uri: the placeholder ${shop.name}'],
    [{ predicates: ['Path=/${prefix}/**'] }, 'predicates: the placeholder ${prefix}'],
    [{ filters: ['RewritePath=/(?<rest>.*), /${base}/${rest}'] }, 'the placeholder ${base}'],
    [{ metadata: { cors: { allowedOrigins: '${ORIGIN}' } } }, 'metadata.cors: the placeholder ${ORIGIN}'],
  ])('refuses %j', (fields, cause) => expect(() => withFields(fields)).toThrow(cause));

  test.each([
    { filters: ['RewritePath=/(?<rest>.*), /${rest}'] },
    { filters: ['RewritePath=/(?<rest>.*), /$\\{rest}'] },
    { filters: [{ name: 'RewriteResponseHeader', args: { name: 'a', regexp: '(?<n>.)', replacement: '${n}' } }] },
    { predicates: ['Path=/{price}'], filters: ['AddResponseHeader=X-Price, ${price}'] },
    { metadata: { note: 'was ${OLD}' } },
    { enabled: false, uri: 'lb://${shop.name}' },
  ])('keeps %j', (fields) => expect(withFields(fields)).toEqual([{ ...SHOP, ...fields }]));
});

describe('values', () => {
  test.each(['010', '1.10', '1e3', '0x1F', '+1', '1_000', '12:30', '1234567890123456789', '.inf', 'NaN', 'no', 'True'])(
    '%s stays as it was written',
    (text) => expect(parse(`a: ${text}`)).toEqual([{ a: text }]),
  );

  test('so do dates, while plain numbers and flags keep their type', () => {
    expect(parse('[2030-01-02, 2030-01-02T03:04:05+08:00, -3, 0.5, false, ~]')).toEqual([
      ['2030-01-02', '2030-01-02T03:04:05+08:00', -3, 0.5, false, null],
    ]);
  });

  test('a JSON number that would lose digits is kept as text, as in YAML', () => {
    expect(parse('[{"id": 1234567890123456789}]', 'json')).toEqual([[{ id: '1234567890123456789' }]]);
  });

  test('whatever is exported is read back the same, and holds no control code', () => {
    const anyText = fc.string({
      unit: fc.oneof(fc.constantFrom(...'\n\t\x1b\x85\x9b :#-<0.e'), fc.string({ unit: 'binary', maxLength: 1 })),
    });
    const key = fc.oneof(anyText, fc.constantFrom('<<', '__proto__', 'null', '1.0'));
    const number = fc.oneof(fc.integer(), fc.double({ min: 1e-9, max: 1e15, noNaN: true }));
    const value = fc.oneof(anyText, number, fc.boolean(), fc.constantFrom(null, '010', 'no', '~', '1', 'true'));
    fc.assert(
      fc.property(fc.dictionary(key, value), (metadata) => {
        const text = `${yaml([{ metadata }])}\n`;
        expect(JSON.stringify(read(text))).toBe(JSON.stringify([{ metadata }]));
        expect(text).not.toMatch(/[^\P{Cc}\n\t]/u);
      }),
      { numRuns: 500 },
    );
  });
});

describe('bad text', () => {
  test('is reported with its line', () => {
    expect(() => read('- id: a\n  uri: x\n  uri: y\n')).toThrow('line 3, column 3: this key is repeated');
    expect(() => parse('[\n{"id": "a"\n"uri": "x"}]', 'json')).toThrow('at line 3');
    expect(() => parse('[{"id": "a",\n"id": "b"}]', 'json')).toThrow('line 2, column 1: the key 0.id is repeated');
  });

  test('in another encoding is refused, not garbled, unless a BOM names that', () => {
    expect(() => read(Buffer.from('- id: \xc9\xcc\xb5\xea', 'latin1'))).toThrow('not UTF-8');
    expect(read(Buffer.from(`\ufeff${LIST}`, 'utf16le'))).toEqual([SHOP]);
  });

  test('cannot grow past the limits through aliases or nesting', () => {
    const levels = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`);
    expect(() => read(['a0: &a0 lol', ...levels].join('\n'))).toThrow('more values than maxRoutes / MAX_ROUTES');
    expect(() => read(`[&a ${'x'.repeat(20_000)}${', *a'.repeat(1000)}]`)).toThrow('MAX_DOCUMENT_BYTES');
    expect(() => read('&loop [*loop]')).toThrow('MAX_DOCUMENT_DEPTH');
    expect(() => parse('['.repeat(100_000) + ']'.repeat(100_000), 'json')).toThrow('MAX_DOCUMENT_DEPTH');
  });

  test('a large table may still merge defaults into every route', () => {
    const text = `x: &x {uri: u, order: 1, enabled: true}\nroutes:\n${'- {<<: *x}\n'.repeat(5000)}`;
    expect(read(text)).toHaveLength(5000);
  });
});
