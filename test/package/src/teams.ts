// Who changed what, who is told and who must agree: two instances with the admin module, and a receiver that fails at first.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { type DocumentEvent, getDocumentToken, type LiveDocument, RedisBroadcastModule } from 'nestjs-redis-broadcast';
import { BroadcastAdminModule } from 'nestjs-redis-broadcast/admin';

const tokenOf = (name: string) => `${name}-token-0123456789`;

async function startInstance(instanceId: string, webhookUrl: string) {
  @Module({
    imports: [
      RedisBroadcastModule.forRoot({
        redis: process.env.REDIS_URL!,
        namespace: process.env.NAMESPACE,
        app: 'shop',
        instanceId,
        timing: { absenceMs: 1 },
      }),
      RedisBroadcastModule.forFeature({ key: 'prices', initial: { tea: 3 } }),
      RedisBroadcastModule.forFeature({ key: 'search:limits', initial: { pool: 1 } }),
      BroadcastAdminModule.register({
        documents: ['prices', 'search:*'],
        approval: ['prices'],
        tokens: {
          ann: { token: tokenOf('ann'), role: 'write' },
          bob: { token: tokenOf('bob'), role: 'write' },
          search: { token: tokenOf('search'), role: 'write', documents: ['search:*'] },
        },
        webhooks: [{ url: webhookUrl, secret: `whsec_${btoa('a key of 16 bytes or more')}` }],
      }),
    ],
  })
  class AppModule {}

  const app = await NestFactory.create(AppModule, { logger: ['error'] });
  await app.listen(0, '127.0.0.1');
  const ADMIN_URL = `${await app.getUrl()}/config`;
  const cli = async (name: string, line: string) => {
    const command = ['node_modules/.bin/nestjs-redis-broadcast', ...line.split(' ')];
    const env = { ...process.env, ADMIN_URL, ADMIN_TOKEN: tokenOf(name) };
    return (await promisify(execFile)(process.execPath, command, { env })).stdout;
  };
  const documentOf = (key: string) => app.get<LiveDocument<Record<string, number>>>(getDocumentToken(key));
  return { app, cli, prices: documentOf('prices'), limits: documentOf('search:limits') };
}

/** Fails the first attempt of each event, so that only a retry delivers it. */
async function startReceiver() {
  const failed = new Set<unknown>();
  const taken = new Map<unknown, DocumentEvent>();
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      const id = request.headers['webhook-id'];
      if (failed.has(id)) taken.set(id, (JSON.parse(body) as { data: DocumentEvent }).data);
      response.writeHead(failed.has(id) ? 204 : 503).end();
      failed.add(id);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, failed, taken, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

async function main() {
  const receiver = await startReceiver();
  const [a, b] = [await startInstance('a', receiver.url), await startInstance('b', receiver.url)];

  await a.limits.set({ pool: 1 });
  await a.cli('search', 'set search:limits pool=2 -m INC-42');
  await b.cli('search', 'set search:limits pool=3 --force');
  await (await a.limits.rollout({ pool: 4 }, { manual: true })).abort('Too slow');
  await b.limits.delete();

  let id = '';
  await assert.rejects(a.cli('ann', 'set prices tea=4'), ({ code, stdout }: { code: number; stdout: string }) => {
    id = /approve (\w{16})/.exec(stdout)?.[1] ?? '';
    return code === 2;
  });
  await assert.rejects(b.cli('ann', `approve ${id}`), /other than its author/);
  await assert.rejects(b.cli('search', `approve ${id}`), /no request/);
  assert.deepEqual([a.prices.value, b.prices.value], [{ tea: 3 }, { tea: 3 }]);
  await b.cli('bob', `approve ${id}`);
  assert.deepEqual([a.prices.value, b.prices.value], [{ tea: 4 }, { tea: 4 }]);

  const log = await b.cli('ann', 'log --since 1h');
  assert.match(log, /changed search:limits.*\n.*INC-42\n +pool: 1 → 2/);
  assert.match(log, /changed search:limits \(revision 3, forced\)/);
  assert.match(log, /deleted search:limits/);
  assert.match(log, /ann .*changed prices .*approved by .*bob/);

  await assert.rejects(a.cli('search', 'get prices'), /not listed/);
  for (const line of ['list', 'log --since 1h']) {
    const shown = await a.cli('search', line);
    assert.match(shown, /search:limits/);
    assert.doesNotMatch(shown, /prices/);
  }

  const expected = [
    ...['changed', 'request.approved', 'request.created'].map((type) => `prices ${type}`),
    ...['changed', 'changed', 'changed', 'deleted', 'rollout.aborted', 'rollout.started'].map(
      (type) => `search:limits ${type}`,
    ),
  ];
  const deadline = Date.now() + 60_000;
  while (receiver.taken.size < expected.length && Date.now() < deadline) await sleep(50);
  assert.deepEqual([...receiver.taken.values()].map(({ key, type }) => `${key} ${type}`).sort(), expected);
  assert.equal(receiver.failed.size, expected.length);

  await Promise.all([a.app.close(), b.app.close()]);
  receiver.server.close();
  console.log('Teams work.');
}

void main();
