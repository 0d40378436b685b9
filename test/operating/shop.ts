import { Module, type ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { RedisBroadcastModule } from 'nestjs-redis-broadcast';
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { request } from '../support/http.js';
import { QUICK_TIMING, startInstance } from '../support/instance.js';
import { freePort } from '../support/ports.js';
import { launch } from '../support/process.js';
import { defer } from '../support/scope.js';

export const TOKENS = {
  ci: { token: 'write-token-0123456789', role: 'write' },
  oncall: { token: 'read-token-01234567890', role: 'read' },
} as const;

export const FLAGS = { beta: false, pool: 10, theme: 'light' };
export const DB = {
  host: 'db',
  password: 'hunter2',
  replicas: [
    { host: 'r1', password: 'marlin1' },
    { host: 'r2', password: 'marlin2' },
  ],
};

const flagsSchema = z.looseObject({
  beta: z.boolean().describe('The new checkout'),
  pool: z.number().positive('must be positive'),
  theme: z.enum(['light', 'dark']),
  tags: z.array(z.string()).optional(),
});
const dbSchema = z.looseObject({ host: z.string(), password: z.string().default('hunter2') });

/** An instance that holds `flags`, whose `apply` refuses a pool of 13, and `db`, which has secrets. */
export async function startShop(redis: string, id: string) {
  const instance = await startInstance(redis, id);
  const apply = ({ pool }) => (pool === 13 ? Promise.reject(new Error('13 is unlucky')) : undefined);
  const flags = await instance.store.open('flags', { schema: flagsSchema, initial: FLAGS as never, apply });
  const db = await instance.store.open('db', {
    schema: dbSchema,
    initial: DB,
    secrets: ['password', 'replicas.*.password'],
  });
  return { ...instance, flags, db, cleared: await instance.collect('clearCache') };
}

export type Shop = Awaited<ReturnType<typeof startShop>>;

const rootOf = (redis: string) => ({ redis, app: 'ops', instanceId: 'ops', timing: QUICK_TIMING });

/** Its `call` sends text as it is, and anything else as JSON. */
function serverAt(port: number) {
  const call = (method: string, path: string, body?: unknown, headers = {}) => {
    const isText = body === undefined || typeof body === 'string';
    const type = isText ? {} : { 'content-type': 'application/json' };
    const all = { authorization: `Bearer ${TOKENS.ci.token}`, ...type, ...headers };
    return request(port, { method, path, body: isText ? (body as string) : JSON.stringify(body), headers: all });
  };
  return { port, call };
}

/** A web app that holds nothing, in this process. Its admin module is among `imports`. */
export async function startOps(redis: string, imports: ModuleMetadata['imports'], server?: object, root = {}) {
  @Module({ imports: [RedisBroadcastModule.forRoot({ ...rootOf(redis), ...root }), ...imports] })
  class OpsModule {}

  const options = { logger: false, abortOnError: false, forceCloseConnections: true } as const;
  const app = await NestFactory.create(OpsModule, new ExpressAdapter(server), options);
  let closing: Promise<void>;
  const close = () => (closing ??= app.close());
  defer(close);
  const port = await freePort();
  await app.listen(port, '127.0.0.1');
  return { ...serverAt(port), close };
}

/** The app of `ops-process.cjs`, whose admin module is at /api/config. */
export async function startOpsProcess(
  redis: string,
  platform: 'express' | 'fastify',
  settings: object,
  flags: string[] = [],
) {
  const port = await freePort();
  const setup = { platform, port, root: rootOf(redis), admin: { tokens: TOKENS, ...settings } };
  const child = launch(process.execPath, [...flags, 'test/operating/ops-process.cjs', JSON.stringify(setup)]);
  await eventually(() => expect(child.output).toContain('started'), 40_000);
  return { ...serverAt(port), child };
}
