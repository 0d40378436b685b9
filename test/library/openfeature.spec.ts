// Flags in flagd's format, through OpenFeature.
import { OpenFeature, ProviderEvents } from '@openfeature/server-sdk';
import { defineFlags, FlagsProvider } from 'nestjs-redis-broadcast/openfeature';
import { shell } from '../operating/shell.js';
import { eventually } from '../support/eventually.js';
import { startInstance } from '../support/instance.js';
import { launch } from '../support/process.js';
import { startRedis, type TestRedis } from '../support/redis.js';

const flag = (targeting?: object, more = {}) => ({
  state: 'ENABLED',
  variants: { on: true, off: false },
  defaultVariant: 'off',
  targeting,
  ...more,
});
const share = (percent: number) => ({
  fractional: [
    ['on', percent],
    ['off', 100 - percent],
  ],
});
const USERS = Array.from({ length: 1000 }, (_, n) => `user-${n}`);

let redis: TestRedis;
let a, b;
/** The flags that each event of `b` has named. */
const changed: string[][] = [];

async function start(id: string) {
  const instance = await startInstance(redis.url, id);
  const features = await instance.store.open(defineFlags({ key: 'features' }));
  await OpenFeature.setProviderAndWait(id, new FlagsProvider(features));
  const client = OpenFeature.getClient(id);
  const isOn = (name: string, context = {}) => client.getBooleanValue(name, false, context);
  async function usersOf(name: string) {
    const answers = await Promise.all(USERS.map((targetingKey) => isOn(name, { targetingKey })));
    return USERS.filter((_, n) => answers[n]);
  }
  return { ...instance, features, client, isOn, usersOf };
}

beforeAll(async () => {
  redis = await startRedis();
  [a, b] = await Promise.all([start('a'), start('b')]);
  b.client.addHandler(ProviderEvents.ConfigurationChanged, ({ flagsChanged }) => changed.push(flagsChanged));
});
afterAll(() => OpenFeature.close());

test('a tenth of the users get a flag, the same on every instance, and keep it as the share grows', async () => {
  expect(await b.client.getBooleanDetails('beta', true)).toMatchObject({ value: true, errorCode: 'FLAG_NOT_FOUND' });
  await a.features.set({ flags: { beta: flag(share(10)) } });
  const tenth = await a.usersOf('beta');
  expect(Math.abs(tenth.length - 100)).toBeLessThan(30);
  expect(await b.usersOf('beta')).toEqual(tenth);

  await a.features.set({ flags: { beta: flag(share(50)) } });
  const half = await b.usersOf('beta');
  expect(Math.abs(half.length - 500)).toBeLessThan(50);
  expect(half).toEqual(expect.arrayContaining(tenth));
});

test('each type resolves, and a disabled flag or one of another type gives the default', async () => {
  const of = (value) => flag(undefined, { variants: { off: value } });
  const flags = { text: of('blue'), count: of(3), shape: of({ sides: [4] }), off: flag({}, { state: 'DISABLED' }) };
  await a.features.set({ flags, metadata: { team: 'shop' } });
  const { client } = b;
  expect(await client.getStringDetails('text', '')).toMatchObject({ value: 'blue', flagMetadata: { team: 'shop' } });
  expect(await client.getNumberValue('count', 0)).toBe(3);
  const { sides } = await client.getObjectValue('shape', {});
  expect([sides, Object.isFrozen(sides)]).toEqual([[4], true]);
  expect(await client.getBooleanDetails('off', true)).toMatchObject({ value: true, reason: 'DISABLED' });
  expect(await client.getNumberDetails('text', 7)).toMatchObject({ value: 7, errorCode: 'TYPE_MISMATCH' });
});

test('a change names the flags that it touches, also through a shared rule', async () => {
  const flags = { staff: flag({ if: [{ $ref: 'isStaff' }, 'on'] }), plain: flag() };
  const isStaff = (domain: string) => ({ isStaff: { ends_with: [{ var: 'email' }, domain] } });
  await a.features.set({ flags: { ...flags, gone: flag() }, $evaluators: isStaff('@old.example') });
  await a.features.set({ flags, $evaluators: isStaff('@new.example') });
  await eventually(() => expect(changed.at(-1)).toEqual(['staff', 'gone']));
  const answers = ['ann@new.example', 'bob@old.example'].map((email) => b.isOn('staff', { email }));
  expect(await Promise.all(answers)).toEqual([true, false]);
});

test.each([
  ['an unknown operator', flag({ if: [{ equals: [1, 1] }, 'on'] }), 'flags.x.targeting.if.0: "equals" is unknown'],
  ['two operators', flag({ if: [true, 'on'], ...share(1) }), "is not the rule's only operator"],
  ['a share that is not whole', flag(share(0.5)), 'flags.x.targeting.fractional.0.1: must be integer'],
  ['an unknown reference', flag({ if: [{ $ref: 'nobody' }, 'on'] }), 'flags.x.targeting'],
  ['a reference to itself', flag({ if: [true, { $ref: 'loop' }] }), 'flags.x.targeting'],
  ['a branch to no variant', flag({ if: [false, 'on', { if: [true, 'onn'] }] }), 'it gives "onn"'],
  ['a share of no variant', flag({ fractional: [['of', 1]] }), 'it gives "of"'],
  ['a default that is no variant', flag({}, { defaultVariant: 'x' }), 'flags.x: Default variant x missing'],
  ['an unknown state', flag({}, { state: 'ON' }), 'flags.x.state: must be one of ENABLED, DISABLED'],
  ['a flag that is no object', true, 'flags.x: must be object'],
])('%s is refused, with its place', async (_, x, cause) => {
  const $evaluators = { loop: { if: [true, { $ref: 'loop' }] } };
  const refusal = { code: 'INVALID_VALUE', message: expect.stringContaining(cause) };
  await expect(a.features.set({ flags: { x }, $evaluators })).rejects.toMatchObject(refusal);
});

test.each([[{}], [[]], [{ flags: [] }], [null]])('%j is refused', async (value) => {
  await expect(a.features.set(value)).rejects.toThrow('an object of "flags"');
});

test('an operator sets a rule and overrides a flag, and cannot misspell either', async () => {
  await a.features.set({ flags: { beta: flag() } });
  const set = (words: string) => shell(`cli set features ${words}`, { env: { REDIS_URL: redis.url } });
  const rule = `'{ if: [{ "==": [{ var: plan }, pro] }, "on"] }'`;
  expect((await set(`flags.beta.targetting=${rule}`)).err).toContain('the nearest is');
  expect((await set(`flags.beta.targeting='{ iff: [] }'`)).err).toContain('"iff" is unknown');
  expect(await set(`flags.beta.targeting=${rule}`)).toMatchObject({ code: 0 });
  expect(await set(`flags.beta.state=DISABLED --to '*:b' --for 1h`)).toMatchObject({ code: 0 });
  expect(await Promise.all([a, b].map(({ isOn }) => isOn('beta', { plan: 'pro' })))).toEqual([true, false]);
});

test('no code is made from a rule', async () => {
  const value = { flags: { beta: flag({ if: [{ in: [{ var: 'plan' }, ['pro']] }, share(100)] }) } };
  const program = `
    import { defineFlags, FlagsProvider } from 'nestjs-redis-broadcast/openfeature';
    const result = defineFlags({ key: 'features' }).schema['~standard'].validate(${JSON.stringify(value)});
    const context = { targetingKey: 'ann', plan: 'pro' };
    console.log((await new FlagsProvider(result).resolveBooleanEvaluation('beta', false, context)).variant);`;
  const flags = ['--disallow-code-generation-from-strings', '--input-type=module'];
  const node = launch(process.execPath, [...flags, '--eval', program], { env: {} });
  expect([(await node.ended).code, node.output]).toEqual([0, 'on\n']);
});

test('a document of another definition, or a schema of its own, is refused', async () => {
  const plain = await a.store.open('plain', { initial: { flags: {} } });
  expect(() => new FlagsProvider(plain)).toThrow('a document that defineFlags has defined');
  expect(() => defineFlags({ key: 'features', schema: {} })).toThrow('has its own schema');
});
