const LIBRARY = '^libs/redis-broadcast/src/';
// What the console shares with the command line runs in the browser too.
const BROWSER = '^src/(console/ui|admin/clients)/';

const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

export default {
  forbidden: [
    forbid('no-cycles', {}, { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } }),
    forbid('library-never-imports-gateway', { path: LIBRARY }, { path: '^src/' }),
    forbid(
      'library-needs-only-its-peers',
      { path: LIBRARY },
      { path: '^node_modules/', pathNot: '^node_modules/(@nestjs/(common|core|microservices)|ioredis|rxjs)/' },
    ),
    forbid('only-redis-folder-imports-ioredis', { pathNot: `${LIBRARY}redis/` }, { path: '^node_modules/ioredis/' }),
    forbid(
      'optional-peers-stay-behind-their-subpath',
      { path: LIBRARY, pathNot: `${LIBRARY}(microservices|config|testing)/` },
      { path: [`${LIBRARY}(microservices|config|testing)/`, '^node_modules/@nestjs/microservices/'] },
    ),
    forbid('gateway-uses-public-exports', { path: '^src/' }, { path: LIBRARY, pathNot: `${LIBRARY}index.ts$` }),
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
      { path: '^(src|libs)/', pathNot: BROWSER, dependencyTypesNot: ['type-only'] },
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
