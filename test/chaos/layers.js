// A third document, which only this release holds. It has defaults of each instance's own, and overrides.
import { ConfigStore, RedisConnection } from 'nestjs-redis-broadcast';

const instanceId = process.env.INSTANCE_ID;
const defaults = { own: instanceId, id: 'default' };

/** Gives the commands that drive it. Each override has a field of its own, so that their order does not matter. */
export async function holdLayered(app) {
  const [store, redis] = [app.get(ConfigStore), app.get(RedisConnection)];
  let live;
  const document = await store.open('layered', { defaults, apply: (value) => void (live = value) });

  return {
    layer: ({ id, ...terms }) =>
      terms.forMs
        ? document.override({ [id]: true }, { ...terms, add: true, timeoutMs: 500 })
        : document.update((old) => ({ ...old, id }), { timeoutMs: 500 }),
    /** What it has, and beside it what it should have by Redis's keys alone. */
    async layered() {
      const [text, record] = await redis.send((client) =>
        Promise.all([client.get('layered'), client.hget('{layered}:revision', 'revision')]),
      );
      const inForce = (JSON.parse(record)?.overrides ?? []).filter(
        ({ to = `*:${instanceId}`, until }) => to === `*:${instanceId}` && Date.parse(until) > Date.now(),
      );
      const stored = Object.assign({ ...defaults }, JSON.parse(text), ...inForce.map(({ values }) => values));
      const { value, status } = document;
      return { stored, value, live, status: { ...status, state: status.state.replace('absent', 'applied') } };
    },
    /** The ids of the latest edits of `settings` that the feed has. */
    async filedEdits() {
      const { events } = await store.events({ keys: 'settings', newestFirst: true, limit: 200 });
      return events.flatMap(({ type, reason }) => (type === 'changed' && reason) || []);
    },
  };
}
