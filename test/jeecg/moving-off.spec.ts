import { type Gateway, startFleet } from '../support/gateway.js';
import { filter, path, row, stored } from './fixtures.js';

const JSON_TYPE = { 'content-type': 'application/json' };
const FALLBACK = { name: 'default', fallbackUri: 'forward:/fallback' };
const LIMIT = { 'redis-rate-limiter.replenishRate': '99', 'redis-rate-limiter.burstCapacity': '99', key21: '' };

const ROWS = [
  row('either', { predicates: [path('/a/**'), path('/订单/**')], filters: [filter('Hystrix', FALLBACK)] }),
  row('either', { status: 0 }),
  row('off', { status: 0 }),
  row('limited', { uri: undefined, name: 'blue', filters: [filter('RequestRateLimiter', LIMIT)] }),
  row('never', { predicates: [path('/never'), { args: [], name: 'Host' }] }),
  row('rest', { uri: 'lb://green', predicates: [] }),
];

let gateway: Gateway;
const answers = (...paths: string[]) => Promise.all(paths.map((path) => gateway.served(encodeURI(path))));
const table = async () => (await gateway.admin('GET', '/routes')).json;

beforeAll(async () => {
  const { gateways, blue, green } = await startFleet(1);
  [gateway] = gateways;
  await gateway.admin('PUT', '/services', { blue: [blue.url], green: [green.url] });
});

describe('PUT /routes', () => {
  beforeEach(() => gateway.admin('PUT', '/routes', [{ id: 'before', uri: 'no://op' }]));

  const escaped = stored(ROWS).replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16)}`);

  it.each([
    ['the stored value', `${stored(ROWS)}\n`, {}],
    ['the stored value, as JSON', `${stored(ROWS)}\n`, JSON_TYPE],
    ['the stored value of 3.9.3, saved on Windows', `\ufeff${escaped}\r\n`, {}],
    ['a list of rows', JSON.stringify(ROWS), JSON_TYPE],
  ])('takes %s', async (_, body, headers) => {
    expect((await gateway.admin('PUT', '/routes', body, headers)).json).toMatchObject({ converged: true });
    expect(await answers('/a', '/订单/1', '/limited')).toEqual(['blue', 'blue', 'blue']);
    expect(await answers('/off', '/never')).toEqual(['green', 'green']);

    const { routes } = await table();
    expect(routes.map(({ id }) => id)).toEqual(['either', 'limited', 'never', 'rest']);
    await gateway.admin('PUT', '/routes', routes);
    expect((await table()).routes).toEqual(routes);
  });

  it('takes the Nacos route file, where order counts and repeated Path entries must all hold', async () => {
    const file = [
      { id: 'rest', order: 1, predicates: [], filters: [], uri: 'lb://green' },
      {
        id: 'both',
        order: 0,
        predicates: [
          { name: 'Path', args: { _genkey_0: '/a/**', _genkey_3: '/b/**' } },
          { name: 'Path', args: { _genkey_0: '/*/x' } },
        ],
        filters: [
          { name: 'Hystrix', args: FALLBACK },
          { name: 'RequestRateLimiter', args: LIMIT },
        ],
        uri: 'lb://blue',
      },
    ];
    expect((await gateway.admin('PUT', '/routes', JSON.stringify(file, null, '\t'))).json.converged).toBe(true);
    expect(await answers('/a/x', '/b/x', '/a/y', '/c/x')).toEqual(['blue', 'blue', 'green', 'green']);
  });

  it.each([
    ['what redis-cli prints for a cleared key', '\n', /list of routes/],
    ['other text', '"OK"', /list of routes/],
    ['a value with no rows', stored([]), /no enabled row/],
    ['disabled rows', JSON.stringify([row('a', { status: 0 })]), /no enabled row/],
    ['a value that holds something else', stored([{ id: 'a' }]), /JeecgBoot route rows/],
    ['a value that is cut short', '"[{"', /cannot be imported.*JSON/],
    ['a value that is quoted for a terminal', JSON.stringify(stored(ROWS)), /--raw/],
    ['a bad row', stored([row('a'), row('b', { filters: '[' })]), /"b".*filters is not valid JSON/],
  ])('refuses %s, and keeps the table', async (_, body, cause) => {
    const before = await table();
    const { status, json } = await gateway.admin('PUT', '/routes', body);
    expect([status, json.detail]).toEqual([422, expect.stringMatching(cause)]);
    expect(await table()).toEqual(before);
  });
});
