import { z } from 'zod';
import { ConfigStore } from '../../../dist/libs/redis-broadcast/src/index.js';
import { startInstance } from '../buses/library.js';

const row = z.object({ id: z.string(), plan: z.string(), limit: z.int(), regions: z.array(z.string()), edit: z.int() });
const CHECKED = { schema: z.object({ rows: z.array(row) }), apply: () => {} };

/** Holds the key. Gives the function that edits it, and resolves once the fleet has confirmed. */
export async function hold({ url, key, app, isChecked }, onValue) {
  const document = await (await startInstance(url, app)).get(ConfigStore).open(key, isChecked ? CHECKED : {});
  document.changes$.subscribe(onValue);
  return async (change) => {
    const report = await document.update(change, { timeoutMs: 60_000 });
    if (!report.converged) throw new Error(`Not converged: ${JSON.stringify(report)}`);
  };
}
