// Follows each of the manual's schema changes through a rolling deploy of two instances.
import { readFileSync, writeFileSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { resolve } from 'node:path';
import { startInstance } from '../support/instance.js';
import { startRedis } from '../support/redis.js';

const recipes = [...readFileSync('docs/schemas.md', 'utf8').matchAll(/^### (\w+) .*?^```ts\n(.*?)^```$/gms)];
const RESULTS = { Add: { pool: 10, region: 'eu' }, Rename: { poolSize: 10 }, Remove: {} };

test.each(Object.keys(RESULTS))('%s a field', async (name) => {
  const path = resolve('.cache/schema-changes', `${name}.ts`);
  await mkdir('.cache/schema-changes', { recursive: true });
  writeFileSync(path, recipes.find(([, title]) => title === name)[2]);
  const { oldSchema, newSchema, beforeDeploy, afterDeploy } = await import(path);

  const redis = await startRedis();
  await redis.client.set('db', '{"pool":10}');
  async function start(id: string, schema) {
    const instance = await startInstance(redis.url, id);
    return Object.assign(await instance.store.open('db', { schema }), { instance });
  }
  const edit = async (holder, change) => expect(await holder.update(change)).toMatchObject({ converged: true });

  const fleet = [await start('old-1', oldSchema), await start('old-2', oldSchema)];
  if (beforeDeploy) await edit(fleet[0], beforeDeploy);
  for (const id of ['new-1', 'new-2']) {
    fleet.push(await start(id, newSchema));
    for (const holder of fleet) await edit(holder, (old) => ({ ...old, edits: (old.edits ?? 0) + 1 }));
    if (afterDeploy) expect((await fleet.at(-1).check(afterDeploy)).converged).toBe(false);
    await fleet.shift().instance.close();
  }
  if (afterDeploy) await edit(fleet[0], afterDeploy);
  expect(JSON.parse(await redis.client.get('db'))).toEqual({ ...RESULTS[name], edits: 6 });
});
