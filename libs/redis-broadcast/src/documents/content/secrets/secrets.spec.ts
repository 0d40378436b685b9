import { inspect } from 'node:util';
import { deepFreeze } from '../json-values.js';
import { parsePattern, spellPath } from './paths.js';
import { findSecrets, Secrets, textsIn } from './secrets.js';
import { concealIn } from './spellings.js';

const found = (value: unknown, paths = []) =>
  findSecrets(value, paths, { search: true }).map(({ path }) => spellPath(path));
const words = (text: string) => text.trim().split(/\s+/);
const RANDOM = 'q7Zt4mK9x2Lw8Rb5';

describe('the search', () => {
  test.each(
    words(`password Password DB_PASSWORD dbpassword passwd pwd pass smtp_pass passphrase password2 oldPassword passwordHash
      secret clientSecret WEBHOOK_SECRET client-secret SECRET_KEY_BASE token accessToken authToken credentials apiKey APIKey
      apikey x-api-key API_KEY_V2 privateKey privateKeyPem secretAccessKey stripeKey key keys Authorization salt pin
      spring.datasource.password requirepass apiTokenAdmin`),
  )('finds a text named %s', (name) => expect(findSecrets({ [name]: 'x' }, [], { search: true })).toHaveLength(1));

  test.each(
    words(`sortKey partitionKey cacheKey routing_key primaryKey idempotencyKey publicKey i18nKey keyPrefix keyId keyFile
      accessKeyId maxTokens max_output_tokens nextPageToken tokenUrl tokenTtl tokenizer passwordMinLength passwordHint
      passwordFile passwordPolicy requirePassword secretName existingSecret existingSecretKey imagePullSecrets proxy_pass bypass compass monkey
      hotkey keywords author passive`),
  )('leaves a text named %s', (name) => expect(found({ [name]: 'some-text' })).toEqual([]));

  test.each([
    'postgres://app:p@db/shop',
    'redis://:p@cache',
    'amqp://app:p/a@ss@mq:5672',
    'mongodb://app:123456@a:1,b:2/shop',
    'jdbc:postgresql://h/db?user=app&password=p',
    'jdbc:sqlserver://h;user=app;password={p;q}',
    'jdbc:oracle:thin:app/p@h:1521:shop',
    'Server=h;Password=p;',
    'Server=h; Pwd = p',
    'AccountName=a;AccountKey=cA==',
    'host=h password=p dbname=shop',
    'app:p@tcp(db:3306)/shop',
    'https://maps.test/?api_key=p',
    `https://blob.test/a?sv=1&sig=${RANDOM}`,
    `https://${RANDOM}0123@sentry.test/1`,
    `https://hooks.slack.com/services/T0/B0/${RANDOM}`,
    `Bearer ${RANDOM}`,
    'DB_PASSWORD=p',
    '{"password": "p"}',
    '-----BEGIN RSA PRIVATE KEY-----\nAA\n-----END RSA PRIVATE KEY-----',
  ])('finds %j under any name', (text) => expect(found({ a: [text] })).toEqual(['a.0']));

  test.each([
    'https://shop.test:8443/@ann',
    'https://shop.test/?key=colour&sortKey=name&mail=ann@shop.test',
    'https://shop.test/reset?token={token}',
    'ssh://git@host/repo',
    'http://[::1]:80/@ann',
    'Server=h;Password=;',
    'ann@shop.test',
    'Basic settings',
    'Enter your password: it has 8 letters',
    '-----BEGIN CERTIFICATE-----',
  ])('leaves %j', (text) => expect(found({ a: text })).toEqual([]));

  test.each<[object, string[]]>([
    [{ apiKeys: ['a', 'b'], keys: ['a', '*'] }, ['apiKeys.0', 'apiKeys.1', 'keys.0']],
    [{ secrets: { stripe: 'a', provider: 'vault' } }, ['secrets.stripe']],
    [{ credentials: { username: 'ann', password: 'p' } }, ['credentials.password']],
    [{ password: { current: 'p', minLength: 8, policy: 'strict' } }, ['password.current']],
    [{ tokens: { ci: { token: 't', role: 'write' } } }, ['tokens.ci.token']],
    [{ password: 123456, maxTokens: 100, tokens: 5, passwordMinLength: 8 }, ['password']],
    [{ password: '', token: null, secret: false, pass: 'true' }, []],
    [{ STRIPE_KEY_EU: RANDOM, storageKey: RANDOM, accessKeyId: RANDOM }, ['STRIPE_KEY_EU', 'storageKey']],
    [{ tls: { key: 'certs/tls.key' }, secretKeyRef: { name: 'db', key: 'password' } }, []],
    [{ tags: [{ key: 'team' }, { key: RANDOM }] }, ['tags.1.key']],
    [
      {
        env: [
          { name: 'DB_PASSWORD', value: 'p' },
          { name: 'MODE', value: 'p' },
        ],
      },
      ['env.0.value'],
    ],
  ])('in %j finds %j', (value, paths) => expect(found(value)).toEqual(paths));

  test('looks only at what has changed', () => {
    let looks = 0;
    const watched = (part: object) =>
      new Proxy(deepFreeze(part), { ownKeys: (target) => (looks++, Reflect.ownKeys(target)) });
    const before = Object.freeze({ plain: watched({ a: { b: 1 } }), pool: 1 });
    const secrets = Secrets.of({ paths: ['*.x'], search: true });
    secrets.find(before);
    looks = 0;
    const after = Object.freeze({ ...before, token: 't' });
    expect([secrets.find(after).length, secrets.changes(before, after).added.length, looks]).toEqual([1, 1, 0]);
  });

  test('holds a few fields against a large value without looking at the rest', () => {
    const unseen = new Proxy(
      {},
      {
        ownKeys() {
          throw new Error('It has looked.');
        },
      },
    );
    const { removed } = Secrets.of({ paths: [], search: true }).changes({ unseen, token: 'old' }, { token: 'new' });
    expect(removed).toEqual([{ path: ['token'], value: 'old' }]);
  });

  test.each(['://a:', 'a', 'password="', 'key=', '-----BEGIN ', 'Aa'])('ends on a long run of %j', (unit) => {
    const text = `=${unit.repeat(20_000)} postgres://app:p@db`;
    expect(found({ [text]: 1, text })).toEqual(['text']);
  });
});

test('a path can spell any name', () => {
  const value = { 'db.login': 1, db: { login: 2 }, '*': 3, 'a\\': { b: 4 } };
  const at = (path: string) => findSecrets(value, [path]).map((secret) => secret.value);
  expect(['db\\.login', 'db.login', '\\*', 'a\\\\.b', '*.b'].map(at)).toEqual([[1], [2], [3], [4], [4]]);
  expect(parsePattern(spellPath(['a.b', '*', 'c\\', 'd*']))).toEqual(['a.b', '*', 'c\\', 'd*']);
});

describe('a message', () => {
  const secret = ` marlin's "fish" \\ é/😀+&(!)\u0007 tuna\n`;

  test.each<[string, (text: string) => string]>([
    ['as it is', String],
    ['trimmed', (text) => text.trim()],
    ['as JSON', JSON.stringify],
    ['as JSON in JSON', (text) => JSON.stringify(JSON.stringify(text))],
    [
      'as JSON in ASCII',
      (text) => JSON.stringify(text).replace(/[^ -~]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`),
    ],
    ['inspected', (text) => inspect({ text })],
    ['percent-encoded', encodeURIComponent],
    ['percent-encoded twice', (text) => encodeURIComponent(encodeURI(text))],
    ['in a form', (text) => new URLSearchParams({ text }).toString()],
    ['in an address', (password) => Object.assign(new URL('postgres://app@db'), { password }).href],
    ['cut short', (text) => `'${text.slice(0, 15)}...'`],
  ])('does not quote a secret %s', (_, spell) => {
    const message = concealIn(`before ${spell(secret)} after`, [secret]);
    expect(message).toMatch(/^before .*\*{8}.* after$/s);
    expect(message).not.toMatch(/marlin|fish|tuna/);
  });

  test('quotes no line of a secret, and not the password of a connection string', () => {
    const lines = `${'marlin'.repeat(20)}\r\n${'tuna'.repeat(20)}`;
    expect(concealIn(inspect({ lines }), [lines])).not.toMatch(/marlin|tuna/);
    expect(concealIn('p@ss failed on db', textsIn('postgres://app:p%40ss@db'))).toBe('******** failed on db');
  });

  test('has one mask for secrets that overlap', () =>
    expect(concealIn('<abcdef>', ['abcd', 'cdef'])).toBe('<********>'));
});
