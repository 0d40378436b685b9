import { compileTable } from './compile-table.js';
import { findShadows } from './shadows.js';
import { runAtOnce } from './slices.js';

const route = (id: string, predicates: string, more = {}) => ({
  id,
  uri: 'http://a.test',
  predicates: predicates.split(' ').filter(Boolean),
  ...more,
});

function shadowsIn(routes: object[], written: string[], before?: object[]) {
  const table = compileTable(routes);
  expect(table.problems).toEqual([]);
  return runAtOnce(findShadows(table, written, before && compileTable(before)));
}

it.each([
  ['Path=/a/**', 'Path=/a/**'],
  ['Path=/a/**', 'Path=/a'],
  ['Path=/a/**', 'Path=/a/b/{id},/a/c/** Method=GET'],
  ['Path=/b,/a/{id}', 'Path=/a/7'],
  ['Path=/a/*', 'Path=/a/{id}'],
  ['Path=/a/*.png', 'Path=/a/logo.png'],
  ['Path=/**', 'Host=a.test'],
  ['', 'Path=/a'],
  ['Host=**.a.test', 'Host=*.EU.a.test Path=/x'],
  ['Method=GET,post Path=/a', 'Path=/a Method=POST'],
  ['Path=/a Header=X-A,1', 'Header=X-A,1 Path=/a Query=q'],
])('%j shadows a later %j', (first, second) => {
  const routes = [route('first', first), route('second', second)];
  const found = [{ routeId: 'second', by: 'first' }];
  expect([shadowsIn(routes, ['second']), shadowsIn(routes, ['first'])]).toEqual([found, found]);
});

it.each([
  ['Path=/a/b/**', 'Path=/a/**'],
  ['Path=/a/*', 'Path=/a/**'],
  ['Path=/a/{id}', 'Path=/a/*'],
  ['Path=/a/{id:\\d+}', 'Path=/a/{name}'],
  ['Path=/a/**', 'Path=/a/b,/c'],
  ['Path=/a,false', 'Path=/a'],
  ['Path=/a/', 'Path=/a'],
  ['Path=a/**', 'Path=/a'],
  ['Path=/a/**', 'Path=b/**'],
  ['Path=/a/** Method=GET', 'Path=/a/b'],
  ['Path=/a Method=GET', 'Path=/a Method=GET,POST'],
  ['Path=/a Header=X-A,1', 'Path=/a Header=X-A,2'],
  ['Path=/a Weight=g,1', 'Path=/a Weight=g,1'],
  ['Host=*.a.test', 'Host=**.a.test'],
])('%j leaves requests for a later %j', (first, second) => {
  const routes = [route('first', first), route('second', second)];
  expect([...shadowsIn(routes, ['second']), ...shadowsIn(routes, ['first'])]).toEqual([]);
});

it('goes by order, passes over disabled routes, and says nothing of an old shadow over another route', () => {
  const [all, a] = [route('all', 'Path=/**'), route('a', 'Path=/a')];
  expect(shadowsIn([{ ...all, order: 1 }, a], ['a', 'all'])).toEqual([]);
  expect(shadowsIn([{ ...all, enabled: false }, a], ['a', 'all'])).toEqual([]);
  expect(shadowsIn([a, { ...all, order: -1 }], ['all'], [a])).toEqual([{ routeId: 'a', by: 'all' }]);
  expect(shadowsIn([{ ...all, uri: 'no://op' }, a], ['all'], [all, a])).toEqual([]);
});
