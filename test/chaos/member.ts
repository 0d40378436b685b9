import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { launch } from '../support/process.js';
import type { Prices } from './approval-checker.js';
import type { Told } from './checker.js';
import type { Use } from './document-checker.js';
import type { Release } from './programs.js';
import { SECRET_MARK } from './secrets.js';

export const PRESENCE_MS = 2000;
/** A boot or a call that takes this long has hung. */
const HUNG_MS = 60_000;
const TIMING = {
  HEARTBEAT_MS: '100',
  STALL_MS: '1000',
  COMMAND_MS: '1500',
  PRESENCE_MS: `${PRESENCE_MS}`,
  ABSENCE_MS: '500',
};
/** An instance does too little for the optimising compiler and the collector's threads to earn what they cost. */
const NODE_FLAGS = ['--max-opt=1', '--single-threaded-gc', '--min-semi-space-size=16', '--no-flush-bytecode'];

/** One life of one instance: from its start until it is ended. */
export async function startLife(name: string, release: Release, program: string, env: Record<string, string>) {
  const instance = launch(process.execPath, [...NODE_FLAGS, 'test/chaos/loader.js', program], {
    env: { ...TIMING, LOG_LEVEL: 'silent', HOST: '127.0.0.1', ...env },
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  const calls = new Map();
  const life = {
    name,
    release,
    instanceId: env.INSTANCE_ID,
    port: Number(env.PORT),
    adminPort: Number(env.ADMIN_PORT),
    prices: [] as Prices[],
    leaks: [] as string[],
    told: [] as Told[],
    uses: [] as Use[],
    failedOn: [] as string[],
    /** The route tables that it has had in use. */
    tables: [] as { revisionId: string; routeIds: string[] }[],
    /** Not judged: they help to find the cause of a violation. */
    warnings: [] as string[],
    endedAt: Infinity,
    /** The exit code or the signal, once it has ended. */
    endedBy: undefined as number | string | undefined,
    hasNewSchema: env.CHAOS_SCHEMA === 'new',
    killed: false,
    signal: (signal: NodeJS.Signals) => instance.child.kill(signal),
    kill: () => ((life.killed = true), instance.end()),
    /** Closes the app first, as a deploy does. */
    async shutDown() {
      life.killed = true;
      await life.call('close');
      await instance.end();
    },
    searchSnapshots() {
      const names = readdirSync(env.DATA_DIR).filter((name) => /^prices\..*\.snapshot$/.test(name));
      const leaking = names.filter((name) => readFileSync(join(env.DATA_DIR, name)).includes(SECRET_MARK));
      life.leaks.push(...leaking.map((name) => `in ${name}`));
    },
    output: () => instance.output,
    /** Runs one of the recorder's commands. If the process dies first, the outcome is in doubt. */
    call(command: string, argument?: unknown) {
      let timer: NodeJS.Timeout;
      return new Promise((resolve, reject) => {
        const call = Math.random();
        calls.set(call, { resolve, reject });
        timer = setTimeout(() => reject(new Error(`${name} has hung in ${command}`)), HUNG_MS);
        instance.child.send(
          { call, command, argument },
          (error) => error && reject({ message: 'dead', inDoubt: true }),
        );
      }).finally(() => clearTimeout(timer));
    },
  };
  function noteWarning(text: string) {
    life.warnings.push(`${Date.now()} ${text}`);
    if (text.includes(SECRET_MARK)) life.leaks.push(`in its log: ${text}`);
  }
  const started = new Promise((resolve) => {
    instance.child.on('message', ({ event, call, result, error }) => {
      if (event?.started) resolve('started');
      else if (event?.using) life.uses.push({ ...event.using, at: Date.now() });
      else if (event?.failedOn) life.failedOn.push(event.failedOn);
      else if (event?.table) life.tables.push(event.table);
      else if (event?.prices) life.prices.push(event.prices);
      else if (event?.leak) life.leaks.push(event.leak);
      else if (event?.warning) noteWarning(event.warning);
      else if (event) life.told.push(event);
      else if (error) calls.get(call).reject(error);
      else calls.get(call).resolve(result);
      calls.delete(call);
    });
  });
  const ended = instance.ended.then(({ code, signal }) => {
    Object.assign(life, { endedAt: Date.now(), endedBy: signal ?? code });
    calls.forEach(({ reject }) => reject({ message: 'dead', inDoubt: true }));
    return 'failed to boot';
  });
  const outcome = await Promise.race([started, ended, sleep(HUNG_MS, 'hung in its boot', { ref: false })]);
  if (outcome === 'started') return life;
  await instance.end();
  throw new Error(`${name} has ${outcome}:\n${life.warnings.join('\n')}\n${instance.output}`);
}

export type Life = Awaited<ReturnType<typeof startLife>>;
