// A fourth document, which only this release holds. It has a sealed secret, and changes only with an approval.
import { compactDecrypt } from 'jose';
import { ConfigStore, RedisConnection } from 'nestjs-redis-broadcast';
import { BroadcastAdminModule } from '../../dist/libs/broadcast-admin/src/index.js';
import { passwordOf, SECRET_KEY, SECRET_MARK, TOKENS, WEBHOOK_DOCUMENTS, WEBHOOK_SECRET } from './secrets.js';

const initial = { password: passwordOf('initial'), passwordBy: 'initial' };

export const adminModule = () =>
  BroadcastAdminModule.register({
    documents: WEBHOOK_DOCUMENTS,
    approval: ['prices'],
    tokens: Object.fromEntries(Object.entries(TOKENS).map(([name, token]) => [name, { token, role: 'write' }])),
    webhooks: [{ url: process.env.CHAOS_WEBHOOK_URL, secret: WEBHOOK_SECRET }],
  });

/** Tells of each value that is tried or comes into use, and gives the commands that look at the document. */
export async function holdPrices(app, tell) {
  const [store, redis] = [app.get(ConfigStore), app.get(RedisConnection)];
  let live;
  const document = await store.open('prices', { initial, apply: (value) => tell({ prices: (live = value) }) });
  document.changes$.subscribe((value) => tell({ prices: value }));

  const opened = new Map();
  async function open(sealed) {
    if (sealed.startsWith(SECRET_MARK)) return sealed;
    if (!opened.has(sealed)) opened.set(sealed, Buffer.from((await compactDecrypt(sealed, SECRET_KEY)).plaintext));
    return JSON.parse(opened.get(sealed));
  }

  return {
    /** What it has, and beside it the key as a JOSE library opens it. */
    async prices() {
      const found = JSON.parse(await redis.send((client) => client.get('prices')));
      const stored = found ? { ...found, password: await open(found.password) } : initial;
      const { value, status } = document;
      return { stored, value, live, status: { ...status, state: status.state.replace('absent', 'applied') } };
    },
    pricesHistory: () => document.history(),
    /** The latest events that the webhook is to get. */
    async webhookEvents() {
      const { events } = await store.events({ keys: WEBHOOK_DOCUMENTS, newestFirst: true, limit: 200 });
      return events.map(({ id, key, type }) => ({ id, key, type }));
    },
  };
}
