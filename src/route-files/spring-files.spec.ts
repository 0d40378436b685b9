import { describeProblem, TableSettings } from '../routing/index.js';
import { DEFAULT_LIMITS, type FileFormat, parseDocuments } from './file-text.js';
import { readRouteFile } from './route-file.js';

function read(text: string, { format = 'yaml' as FileFormat, ...options } = {}) {
  const file = readRouteFile(parseDocuments(Buffer.from(text), format, DEFAULT_LIMITS), options);
  return { ...file, mistakes: file.mistakes.map(describeProblem) };
}

const SHOP = { id: 'shop', uri: 'http://shop', predicates: ['Path=/shop/**'] };
const LIST = JSON.stringify([SHOP]);
const spring = (...lines: string[]) => ['spring.cloud.gateway:', `routes: ${LIST}`, ...lines].join('\n  ') + '\n';
const withUri = (uri: string) => `spring.cloud.gateway.routes:\n  - id: a\n    uri: ${uri}\n`;
const uriOf = (text: string, options = {}) => (read(text, options).routes[0] as typeof SHOP).uri;
const locator = (more: string) => `discovery.locator: {enabled: true, ${more}}`;
const ON = { enabled: true, lowerCaseServiceId: false };

describe('settings', () => {
  test.each([
    ['default-filters: ["AddResponseHeader=X-Edge,1"]', { defaultFilters: ['AddResponseHeader=X-Edge,1'] }],
    ['server.webflux.defaultFilters[0]: StripPrefix=1', { defaultFilters: ['StripPrefix=1'] }],
    ['default-filters:', undefined],
    ['default-filters: []', { defaultFilters: [] }],
    [
      'globalcors.cors-configurations: {"[/A.b/**]": {allowed-origins: "*"}, "[/**]": {maxAge: 5}}',
      { cors: { '/A.b/**': { 'allowed-origins': '*' }, '/**': { maxAge: 5 } } },
    ],
    ['httpclient: {connect-timeout: 100, response-timeout: 5s}', { timeouts: { connect: 100, response: '5s' } }],
    ['mvc.http-client.read-timeout: ${WAIT:2s}', { timeouts: { response: '2s' } }],
    [
      'x-forwarded: {for-enabled: false, host-enabled: true}',
      { defaultFilters: ['RemoveRequestHeader=X-Forwarded-For'] },
    ],
    ['forwarded.enabled: Off', { defaultFilters: ['RemoveRequestHeader=Forwarded'] }],
    ['x-forwarded: {enabled: on, port-enabled: 0}', { defaultFilters: ['RemoveRequestHeader=X-Forwarded-Port'] }],
    ['discovery.locator: {enabled: yes, lower-case-service-id: no}', { discovery: ON }],
    ['discovery.locator.enabled: off', { discovery: false }],
    ['enabled: yes', undefined],
    ['forwarded.enabled: false', { defaultFilters: ['RemoveRequestHeader=Forwarded'] }],
    [locator('lower-case-service-id: true'), { discovery: { ...ON, lowerCaseServiceId: true } }],
    [
      locator(`include-expression: "serviceId == 'a' or serviceId=='b'"`),
      { discovery: { ...ON, include: ['a', 'b'] } },
    ],
    [
      locator(`include-expression: "serviceId != 'a' && serviceId != 'b'"`),
      { discovery: { ...ON, exclude: ['a', 'b'] } },
    ],
    ['discovery.locator: {enabled: false, include-expression: x}', { discovery: false }],
  ])('%s', (line, settings) => {
    expect(read(spring(line))).toMatchObject({ routes: [SHOP], mistakes: [] });
    expect(read(spring(line)).settings).toEqual(settings);
    expect(TableSettings.compile(settings ?? {})).toBeInstanceOf(TableSettings);
  });

  test("are read beside a plain list too, in the table's form or Spring's", () => {
    const text = `routes: ${LIST}\ndefault-filters: [A]\ntimeouts: {response: 1s}\n${locator('')}`;
    expect(read(text).settings).toEqual({ defaultFilters: ['A'], timeouts: { response: '1s' }, discovery: ON });
    expect(read(`routes: []\ndefaultFilter: [A]`).mistakes).toEqual([expect.stringContaining('"defaultFilters"')]);
  });

  test('are not lost to a slip of syntax', () => {
    expect(() => read('{"routes": [],\n // auth\n "defaultFilters": ["A"]}')).toThrow('starts with #');
    expect(() => read(spring('globalcors.cors-configurations:', '  [/**]: {maxAge: 1}'))).toThrow('in quotes');
    expect(read('routes: []\ndefaultFilters:').settings).toBeUndefined();
  });

  test('discovery needs no list of routes', () => {
    expect(read('spring.cloud.gateway.discovery.locator.enabled: true')).toMatchObject({ routes: [], mistakes: [] });
  });

  test('all that cannot be applied are named at once', () => {
    const lines = [
      locator(`include-expression: "metadata['edge'] == 'true'", filters: [X], url-expression: "uri"`),
      'enabled: false',
      'x-forwarded.enabled: never',
      'httpclient.proxy.host: corp',
      'default-filters: ["AddRequestHeader=K,${KEY}"]',
    ];
    const message = read(`${spring(...lines)}spring.webflux.base-path: /api`).mistakes.join('\n');
    const names = [
      'include-expression',
      'locator.filters',
      'url-expression',
      'gateway.enabled',
      'x-forwarded.enabled: must be true or false',
      'proxy.host',
      'base-path',
    ];
    for (const name of [...names, '--var KEY=']) expect(message).toContain(name);
  });

  test.each([
    [spring('trusted-proxies: "10\\\\..*"'), /trusted-proxies.*TRUSTED_PROXIES/],
    [spring('x-forwarded.for-append: false'), /for-append.*TRUSTED_PROXIES/],
    [spring('httpclient.ssl.use-insecure-trust-manager: true'), /NODE_EXTRA_CA_CERTS/],
    [spring('globalcors.cors-configurations.[/**].allowedCredentials: true'), /allowedCredentials.*no such setting/],
    [spring('open-paths: [/a]'), /open-paths.*no such setting/],
    [`${spring()}spring.security.oauth2: {a: b, c: d}`, /^spring.security: .*no request is authenticated/],
    [`${spring()}spring.config.import: nacos:gateway`, /spring.config.import/],
    [`${spring()}spring.profiles.active: dev`, /"dev" is on, but no file/],
    [
      'spring.cloud.gateway: {default-filters: [PreserveHostHeader, StripPrefix=1], routes: [{id: a, filters: [PrefixPath=/x]}]}',
      /route "a": PrefixPath runs after all default filters/,
    ],
  ])('warns of %j', (text, warning) =>
    expect(read(text)).toMatchObject({ mistakes: [], warnings: [expect.stringMatching(warning)] }),
  );
});

describe('placeholders', () => {
  test.each([
    ['${SHOP:http://shop:80}', '', {}, 'http://shop:80'],
    ['${SHOP:http://shop}', '', { SHOP: 'lb://x' }, 'lb://x'],
    ['${shop.base-url}', 'shop: {baseUrl: "lb://file"}', {}, 'lb://file'],
    ['${shop.base-url}', 'shop: {baseUrl: "lb://file"}', { SHOP_BASE_URL: 'lb://var' }, 'lb://var'],
    ['${shop}', 'shop: "${SHOP:lb://default}"', {}, 'lb://default'],
    ['${A:${B:http://${host}:${port}}}', 'host: h\nport: 81', {}, 'http://h:81'],
    ['lb://${name.${which}}${none:}', 'which: b\nname: {a: x, b: y}', {}, 'lb://y'],
    ['${PATH:lb://not-the-environment}', '', {}, 'lb://not-the-environment'],
    ['lb://@artifact@', 'version: @project.version@', { artifact: 'built' }, 'lb://built'],
  ])('%s with %j and %j', (uri, more, variables, filled) =>
    expect(uriOf(withUri(uri) + more, { variables })).toBe(filled),
  );

  test('a default is pointed out, and a capture is left alone', () => {
    const filters = ['RewritePath=/(?<rest>.*),/${base:v1}/${rest}'];
    expect(read(JSON.stringify({ rest: 'no', routes: [{ ...SHOP, filters }] }))).toMatchObject({
      routes: [{ filters: ['RewritePath=/(?<rest>.*),/v1/${rest}'] }],
      warnings: [expect.stringContaining('${base} takes its default')],
    });
  });

  test('what a stored route holds as text comes back the same', () => {
    const routes = [
      { ...SHOP, metadata: { note: '${A:b}' } },
      { id: 'off', enabled: false, uri: '${A:b}' },
    ];
    expect(read(JSON.stringify({ routes })).routes).toEqual(routes);
  });

  test('cannot loop or grow without end', () => {
    expect(() => read(`${withUri('${a}')}a: \${b}\nb: \${a}`)).toThrow('${a} is defined by itself');
    const levels = Array.from({ length: 20 }, (_, n) => `a${n + 1}: ${`\${a${n}}`.repeat(9)}`);
    expect(() => read([withUri('${a20}'), 'a0: lol', ...levels].join('\n'))).toThrow('MAX_DOCUMENT_BYTES');
    expect(() => read(withUri('${a:'.repeat(5000) + '}'.repeat(5000)))).toThrow('nested');
  });
});

describe('profiles', () => {
  const text = [
    `${withUri('${shop}')}shop: lb://general\nspring.cloud.gateway.default-filters: [A, B]\n`,
    'spring.config.activate.on-profile: prod, staging\nspring.cloud.gateway.routes: [{id: a, uri: lb://prod}]\n',
    'spring.profiles: [dev]\nshop: lb://dev\nspring.cloud.gateway.default-filters[0]: X\n',
  ].join('---\n');

  test('are not guessed', () => {
    expect(() => read(text)).toThrow('--profile: default, prod, staging, dev');
    expect(() => read(`spring.profiles.active: @env@\n${text}`)).toThrow('depend on the Spring profile');
    expect(() => read(`${withUri('${shop}')}---\nspring.profiles: dev\nshop: x`)).toThrow(
      'depend on the Spring profile',
    );
    expect(() => read(text, { profile: 'prd' })).toThrow('No document is for "prd"');
  });

  test('choose the routes, the settings and the values', () => {
    expect(uriOf(text, { profile: 'default' })).toBe('lb://general');
    expect(uriOf(text, { profile: 'staging' })).toBe('lb://prod');
    expect(read(text, { profile: 'dev' })).toMatchObject({
      routes: [{ uri: 'lb://dev' }],
      settings: { defaultFilters: ['X'] },
    });
  });

  test('come from the file, unless the caller chooses', () => {
    const active = `spring.profiles: {active: '\${ENV:dev}', group.live: [prod]}\n${text}`;
    expect(uriOf(active)).toBe('lb://dev');
    expect(uriOf(active, { variables: { ENV: 'live' } })).toBe('lb://prod');
    expect(uriOf(active, { profile: 'prod' })).toBe('lb://prod');
  });

  test('are replaced by a later document, except those that are included', () => {
    const two = (first: string, second: string) => `spring.profiles.${first}\n---\nspring.profiles.${second}\n${text}`;
    expect(uriOf(two('active: prod', 'active: dev'))).toBe('lb://dev');
    expect(uriOf(two('active: [x, prod]', 'active[0]: dev'))).toBe('lb://dev');
    expect(uriOf(two('group.live: prod', 'group.live: dev'), { profile: 'live' })).toBe('lb://dev');
    expect(uriOf(two('include: prod', 'include: x'), { profile: 'dev' })).toBe('lb://prod');
    expect(() => read(two('active: dev', 'include: ${MORE}'))).toThrow('depend on the Spring profile');
  });

  test('are the default ones while no other is on', () => {
    const withDefault = (more: string) => `spring.profiles: {default: local, group.local: dev, ${more}}\n${text}`;
    expect(uriOf(withDefault(''))).toBe('lb://dev');
    expect(uriOf(withDefault('active: prod'), { profile: 'default' })).toBe('lb://dev');
    expect(uriOf(withDefault('active: x'))).toBe('lb://general');
    expect(uriOf(withDefault('include: x'))).toBe('lb://general');
  });

  describe('beside a cloud platform', () => {
    const on = (name: string, profile?: string) => ({ profile, variables: { SPRING_MAIN_CLOUD_PLATFORM: name } });
    const cloud = `${text}---\nspring.config.activate: {on-profile: prod, on-cloud-platform: kubernetes}\n${withUri('lb://cloud')}`;

    test('both must hold', () => {
      const choices = [on('KUBERNETES', 'prod'), on('none', 'prod'), on('kubernetes', 'dev'), { profile: 'dev' }];
      expect(choices.map((choice) => uriOf(cloud, choice))).toEqual([
        'lb://cloud',
        'lb://prod',
        'lb://dev',
        'lb://dev',
      ]);
      expect(uriOf(`spring.main.cloud-platform: kubernetes\n${cloud}`, { profile: 'prod' })).toBe('lb://cloud');
    });

    test('the platform is not guessed, and is no profile', () => {
      expect(() => read(cloud, { profile: 'prod' })).toThrow('--var spring.main.cloud-platform=kubernetes');
      expect(() => read(cloud, { profile: 'kubernetes' })).toThrow('No document is for');
      expect(() => read(cloud, on('k8s', 'prod'))).toThrow('must be one of');
      expect(uriOf(`${withUri('lb://a')}---\nspring.config.activate.on-cloud-platform: sap\nport: 1`)).toBe('lb://a');
    });

    test("a platform's document may choose the profiles", () => {
      const chooses = `spring.profiles.active: dev\n${text}---\nspring: {config.activate.on-cloud-platform: cloud-foundry, profiles.active: prod}`;
      expect([uriOf(chooses, on('CLOUD_FOUNDRY')), uriOf(chooses, on('none'))]).toEqual(['lb://prod', 'lb://dev']);
      expect(() => read(chooses)).toThrow('depend on the cloud platform');
      expect(uriOf(chooses, { profile: 'dev' })).toBe('lb://dev');
    });
  });

  test('may be expressions', () => {
    const negated = text.replace('prod, staging', '"!dev & !test"');
    expect(['default', 'dev', 'test'].map((profile) => uriOf(negated, { profile }))).toEqual([
      'lb://prod',
      'lb://dev',
      'lb://general',
    ]);
    expect(() => read(text.replace('prod, staging', '"!(a | b)"'), { profile: 'dev' })).toThrow('parentheses');
  });
});

test('.properties', () => {
  const text = `# The gateway
spring.profiles.active=dev
spring.cloud.gateway.routes[0].id = shop\x20
spring.cloud.gateway.routes[0].uri=\${shop}
spring.cloud.gateway.routes[0].predicates[0]=Path=/shop\\
    /**
spring.cloud.gateway.globalcors.cors-configurations.[/**].allowedOrigins[0]=https://a.test
#---
spring.config.activate.on-profile=dev
shop: http\\://shop
#---
spring.config.activate.on-profile=prod
shop=lb://prod
`;
  expect(read(text.replaceAll('\n', '\r\n'), { format: 'properties' })).toEqual({
    routes: [SHOP],
    settings: { cors: { '/**': { allowedOrigins: ['https://a.test'] } } },
    mistakes: [],
    warnings: [],
  });
});

test.each(['mvc', 'server.webmvc'])("Gateway MVC's section %s", (section) =>
  expect(read(`spring.cloud.gateway.${section}.routes: ${LIST}`)).toMatchObject({ routes: [SHOP], mistakes: [] }),
);

test.each([
  ['CircuitBreaker=name=cb,fallbackUri=/fallback', 'CircuitBreaker=name=cb', 1],
  ['CircuitBreaker=cb, /fallback', 'CircuitBreaker=cb', 1],
  ['Hystrix=fallbackUri=forward:/a', 'Hystrix', 1],
  ['CircuitBreaker=cb,forward:/a?b=c,statusCodes=500', 'CircuitBreaker=cb,forward:/a?b=c', 1],
  ['CircuitBreaker=cb,forward:/a,500', 'CircuitBreaker=cb,forward:/a,500', 0],
])("what Spring ignores in %s is dropped, but only from Spring's form", (written, kept, warnings) => {
  const routes = JSON.stringify([{ ...SHOP, filters: [written] }]);
  const file = read(`spring.cloud.gateway: {routes: ${routes}, default-filters: ["${written}"]}`);
  expect(file).toMatchObject({ routes: [{ filters: [kept] }], settings: { defaultFilters: [kept] }, mistakes: [] });
  expect(file.warnings).toEqual(Array(2 * warnings).fill(expect.stringContaining('as in Spring')));
  expect(read(routes).routes).toMatchObject([{ filters: [written] }]);
});

test("Spring's routes need no id of their own", () => {
  const { routes, warnings } = read('spring.cloud.gateway.routes: [{uri: a}, {id: x}, {id: x}]');
  expect(routes).toEqual([{ id: 'route-1', uri: 'a' }, { id: 'x' }, { id: 'x-3' }]);
  expect(warnings).toHaveLength(2);
});
