import { likelySecrets } from './likely-secrets.js';

test.each([
  [{ host: 'db', password: 'p', pool: 10 }, ['password']],
  [
    { stripe: { apiKey: 'k', WEBHOOK_SECRET: 's' }, smtp: { pass: 'p' } },
    ['stripe.apiKey', 'stripe.WEBHOOK_SECRET', 'smtp.pass'],
  ],
  [
    { url: 'postgres://app:p@db/shop', cache: 'redis://:p@cache', home: 'https://shop.test:8443/@ann' },
    ['url', 'cache'],
  ],
  [{ replicas: [{ token: 'a' }, { token: 'b' }], credentials: ['a'] }, ['replicas.*.token', 'credentials.*']],
  [{ 'eu.shop': { password: 'p' } }, ['*.password']],
  [{ maxToken: 100, requirePassword: true, passwordHint: 'h', keyPrefix: 'shop:' }, []],
])('%j has the secrets %j', (value, paths) => expect(likelySecrets(value)).toEqual(paths));
