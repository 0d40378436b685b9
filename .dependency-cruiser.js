const LIBRARY = '^libs/redis-broadcast/src/';
// What the console shares with the command line runs in the browser too.
const BROWSER = '^src/(console/ui|admin/clients)/';

/** The library's folders, lowest first. Each may import only those before it, so none can import in a circle. */
const LAYERS = [
  ['common'],
  ['codecs'],
  ['settings'],
  ['stores'],
  ['discovery', 'log', 'handlers', 'redis'],
  ['redis-stores', 'fleet', 'channels', 'history', 'queue'],
  ['broadcast', 'keyspace', 'requests'],
  ['documents'],
];
/** The parts of `documents/`, under the same rule. They all share the two files beside them. */
const DOCUMENT_LAYERS = [
  ['content'],
  ['layers'],
  ['record'],
  ['feed'],
  ['peers'],
  ['replica'],
  ['rollout'],
  ['holder'],
  ['change'],
  ['api'],
];
const inDocuments = (folders) => `${LIBRARY}documents/(${folders.join('|')})/`;
const PEERS = '^node_modules/(@nestjs/(common|core|microservices)|@openfeature/(flagd-core|server-sdk)|ioredis|rxjs)/';
const LOADED_ON_DEMAND = '^node_modules/(@opentelemetry/api|class-transformer|class-validator)/';
const SUBPATHS = ['microservices', 'config', 'openfeature', 'testing'];
/** The public exports, and tools without state, of which a bundle can safely have its own copy. */
const USABLE_OUTSIDE = [
  `${LIBRARY}index.ts$`,
  `${LIBRARY}common/(glob|private-file|probes).ts$`,
  `${LIBRARY}documents/content/secrets/secrets.ts$`,
];
const inLibrary = (folders) => `${LIBRARY}(${folders.join('|')})/`;

const ADMIN = '^libs/broadcast-admin/src/';
const inAdmin = (folders) => `${ADMIN}(${folders.join('|')})/`;
/** The admin's folders, and those that each may import. */
const ADMIN_LAYERS = {
  contract: [],
  operations: ['contract'],
  parsing: ['contract'],
  webhooks: ['contract', 'operations'],
  http: ['contract', 'operations', 'parsing', 'webhooks'],
  commands: ['contract', 'operations', 'parsing', 'http'],
  console: ['contract'],
};

/** The admin's entry point for the gateway, and its counterpart for the gateway's page in the browser. */
const [EXTENSION, CONSOLE_EXTENSION] = [`${ADMIN}extension.ts$`, `${ADMIN}console/extension.ts$`];

/** The gateway's folders, lowest first, under the same rule. */
const GATEWAY_LAYERS = [
  ['routing', 'logging'],
  ['proxy', 'plugins'],
  ['settings'],
  ['jeecg'],
  ['route-files', 'rate-limits', 'environment'],
  ['route-store'],
  ['services'],
  ['rollouts'],
  ['observability'],
  ['traffic'],
  ['admin'],
  ['module', 'console'],
  ['app'],
  ['cli'],
];
const inGateway = (folders) => `^src/(${folders.join('|')})/`;

const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

function importDownwards(layers, root, within, others = []) {
  const rules = layers.flatMap((folders, n) =>
    folders.map((folder) =>
      forbid(
        `${folder}-imports-downwards`,
        { path: within([folder]) },
        { path: root, pathNot: within([folder, ...layers.slice(0, n).flat()]) },
      ),
    ),
  );
  // A new folder has to be given its place.
  const unplaced = { path: `${root}[^/]+/`, pathNot: within([...layers.flat(), ...others]) };
  return [...rules, forbid('every-folder-has-a-layer', unplaced, {})];
}

export default {
  forbidden: [
    forbid('no-cycles', {}, { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } }),
    ...importDownwards(LAYERS, LIBRARY, inLibrary, SUBPATHS),
    ...importDownwards(DOCUMENT_LAYERS, `${LIBRARY}documents/(?!services|types)`, inDocuments),
    forbid(
      'redis-sits-behind-the-stores',
      { path: `${LIBRARY}[^/]+/`, pathNot: inLibrary(['redis', 'redis-stores', ...SUBPATHS]) },
      { path: inLibrary(['redis', 'redis-stores']) },
    ),
    forbid('library-never-imports-gateway', { path: LIBRARY }, { path: ['^src/', ADMIN] }),
    ...Object.entries(ADMIN_LAYERS).map(([folder, lower]) =>
      forbid(
        `admin-${folder}-imports-downwards`,
        { path: inAdmin([folder]) },
        { path: ADMIN, pathNot: inAdmin([folder, ...lower]) },
      ),
    ),
    forbid(
      'admin-uses-public-exports-and-knows-no-routes',
      { path: ADMIN },
      { path: ['^src/', LIBRARY], pathNot: USABLE_OUTSIDE },
    ),
    forbid(
      'admin-contract-runs-in-the-browser',
      { path: inAdmin(['contract', 'console']) },
      { path: [LIBRARY, '^node_modules/@nestjs/', '^node:'], dependencyTypesNot: ['type-only'] },
    ),
    forbid('admin-operations-know-no-http', { path: inAdmin(['operations']) }, { path: '^node_modules/@nestjs/' }),
    forbid(
      'library-needs-only-its-peers',
      { path: LIBRARY },
      { path: '^node_modules/', pathNot: [PEERS, LOADED_ON_DEMAND] },
    ),
    forbid(
      'optional-peers-are-loaded-on-demand',
      { path: LIBRARY },
      { path: LOADED_ON_DEMAND, dependencyTypesNot: ['dynamic-import', 'type-import', 'type-only'] },
    ),
    forbid(
      'only-redis-folder-imports-ioredis',
      { pathNot: [`${LIBRARY}redis/`, `${LIBRARY}settings/target.ts`] },
      { path: '^node_modules/ioredis/' },
    ),
    forbid(
      'optional-peers-stay-behind-their-subpath',
      { path: LIBRARY, pathNot: inLibrary(SUBPATHS) },
      { path: [inLibrary(SUBPATHS), '^node_modules/(@nestjs/microservices|@openfeature)/'] },
    ),
    ...importDownwards(GATEWAY_LAYERS, '^src/', inGateway),
    forbid('gateway-uses-public-exports', { path: '^src/' }, { path: LIBRARY, pathNot: USABLE_OUTSIDE }),
    forbid(
      'gateway-uses-the-admins-entry-point',
      { path: '^src/(?!console/ui/)' },
      { path: ADMIN, pathNot: EXTENSION },
    ),
    forbid(
      'page-uses-the-consoles-entry-point',
      { path: '^src/console/ui/' },
      { path: ADMIN, pathNot: CONSOLE_EXTENSION },
    ),
    forbid(
      'proxy-knows-only-routing',
      { path: '^src/proxy/' },
      { path: ['^node_modules/@nestjs/', '^libs/', '^src/(?!routing/|proxy/)'] },
    ),
    forbid(
      'routing-knows-neither-nest-nor-redis',
      { path: '^src/routing/' },
      { path: ['^node_modules/@nestjs/', '^libs/', '^src/(?!routing/)'] },
    ),
    forbid(
      'browser-takes-only-types-from-the-server',
      { path: BROWSER },
      { path: '^(src|libs)/', pathNot: [BROWSER, CONSOLE_EXTENSION], dependencyTypesNot: ['type-only'] },
    ),
    forbid('server-never-imports-browser-code', { pathNot: '^src/console/ui/' }, { path: '^src/console/ui/' }),
  ],
  options: {
    exclude: '\\.spec\\.ts$',
    doNotFollow: 'node_modules',
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};
