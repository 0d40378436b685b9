import fc from 'fast-check';
import { compileTable, HeaderList, RouteRequest } from '../index.js';

const SENDER = { peerAddress: '127.0.0.1', clientAddress: '127.0.0.1', baseUrl: '' };
const requestFor = (path, host = '') => new RouteRequest('GET', path, host, new HeaderList(), SENDER);
const REQUESTS = ['/a', '/a/b', '/ab', '/b/a', '/f3', '/f99'].flatMap((path) =>
  ['a.test', 'b.test', 'f7.test'].map((host) => requestFor(path, host)),
);
const plain = (id, predicate = `Path=/${id}`) => ({ id, uri: 'no://op', predicates: [predicate] });
const filler = Array.from({ length: 200 }, (_, n) => plain(`f${n}`, n % 2 ? `Path=/f${n}` : `Host=f${n + 1}.test`));

const predicate = fc.constantFrom(
  ...['/a', '/a/**', '/a,/a,/ab', '/*', '/a*', '/*b', '/**/a', '/f3'].map((paths) => `Path=${paths}`),
  ...['a.test', '*.test', '**.b.test,b.test', '**.b.**', 'f7.test'].map((hosts) => `Host=${hosts}`),
);
const route = fc.record({
  id: fc.oneof({ weight: 30, arbitrary: fc.nat(60) }, { weight: 1, arbitrary: fc.constant(undefined) }),
  uri: fc.constant('no://op'),
  order: fc.integer({ min: -1, max: 1 }),
  enabled: fc.constantFrom(true, true, true, false),
  predicates: fc.array(predicate, { minLength: 1, maxLength: 2 }),
});
const splice = fc.tuple(fc.nat(300), fc.nat(2), fc.array(route, { maxLength: 2 }));

const behaviourOf = (table) => ({
  matches: REQUESTS.map((request) => table.match(request)?.id),
  routes: table.routes.map(({ id }) => id).join(),
  problems: table.problems,
  size: table.size,
});

it('an edited table behaves as one compiled afresh, and leaves every earlier table as it was', () => {
  const steps = fc.array(fc.tuple(fc.nat(3), fc.array(splice, { minLength: 1, maxLength: 2 })), { maxLength: 12 });
  const property = fc.property(fc.boolean(), steps, (isLarge, edits) => {
    const tables = [compileTable(isLarge ? filler : [])];
    for (const [back, splices] of edits) {
      // After an aborted rollout, a second table builds on the same one.
      const previous = tables.at(back === 0 ? -2 : -1) ?? tables[0];
      const definitions = splices.reduce(
        (list, [at, count, added]) => list.toSpliced(at % (list.length + 1), count, ...added),
        previous.definitions,
      );
      tables.push(compileTable(definitions, { previous }));
    }
    for (const table of tables) expect(behaviourOf(table)).toEqual(behaviourOf(compileTable(table.definitions)));
  });
  fc.assert(property, { seed: 20_270_101, numRuns: 100 });
});

it('keeps the order through any number of insertions at one place, and removals', () => {
  let table = compileTable(filler);
  for (let n = 0; n < 150; n++) {
    const added = plain(`n${n}`, `Path=/same,/n${n}`);
    table = compileTable(table.definitions.toSpliced(1, 0, added).toSpliced(-1), { previous: table });
    table = compileTable(table.definitions.toSpliced(1, 0, plain(`m${n}`, 'Path=/same')), { previous: table });
    expect([table.match(requestFor('/same')).id, table.match(requestFor(`/n${n}`)).id]).toEqual([`m${n}`, `n${n}`]);
  }
  expect(behaviourOf(table)).toEqual(behaviourOf(compileTable(table.definitions)));
});

it.each([
  ['a change', (list) => list.with(100, plain('f100'))],
  ['two distant changes', (list) => list.with(0, plain('x')).with(199, plain('y'))],
  ['an insertion', (list) => list.toSpliced(100, 0, plain('x'))],
  ['a removal', (list) => list.toSpliced(100, 1)],
])('%s reads no other definition', (_, edit) => {
  const read = new Set();
  const watched = filler.map((one) => new Proxy(one, { get: (target, name) => (read.add(one.id), target[name]) }));
  const previous = compileTable(watched);
  read.clear();
  compileTable(edit(watched), { previous });
  expect([...read].filter((id) => id !== 'f100')).toEqual([]);
});

it('one route by itself is compiled without touching the others', () => {
  const previous = compileTable(filler);
  const touched = new Set();
  for (const { route } of previous.entries) {
    const { predicates } = route;
    Object.defineProperty(route, 'predicates', { get: () => (touched.add(route.id), predicates) });
  }
  const alone = compileTable([plain('x')], { previous });
  expect([alone.size, touched.size]).toEqual([1, 0]);
});
