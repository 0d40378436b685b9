// Operates a document through the admin module and the command line, and exits by itself once the app has closed.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { RedisBroadcastModule } from 'nestjs-redis-broadcast';
import { BroadcastAdminModule } from 'nestjs-redis-broadcast/admin';

const token = 'package-token-0123456789';

@Module({
  imports: [
    RedisBroadcastModule.forRoot({
      redis: process.env.REDIS_URL!,
      namespace: process.env.NAMESPACE,
      app: 'shop',
      timing: { absenceMs: 1 },
    }),
    RedisBroadcastModule.forFeature<{ pool: number }>({
      key: 'limits',
      initial: { pool: 1 },
      check: ({ pool }) => assert.ok(pool > 0, 'no pool'),
    }),
    BroadcastAdminModule.register({ documents: ['limits'], tokens: { ci: { token, role: 'write' } } }),
  ],
})
class AppModule {}

async function main() {
  const app = await NestFactory.create(AppModule, { logger: ['error'] });
  await app.listen(0, '127.0.0.1');
  const url = `${await app.getUrl()}/config`;
  const cli = (env: object, ...args: string[]) =>
    promisify(execFile)('npx', ['--no', '--', 'nestjs-redis-broadcast', ...args], { env: { ...process.env, ...env } });

  const overHttp = { ADMIN_URL: url, ADMIN_TOKEN: token };
  assert.match((await cli(overHttp, 'set', 'limits', 'pool=2')).stdout, /applied on 1 of 1/);
  await assert.rejects(cli({}, 'set', 'limits', 'pool=0'), /no pool/);
  const yaml = await fetch(`${url}/documents/limits`, {
    method: 'PUT',
    headers: { authorization: `Bearer ${token}` },
    body: 'pool: 3',
  });
  assert.equal(yaml.status, 200, await yaml.text());
  const watching = ['node_modules/.bin/nestjs-redis-broadcast', 'watch', 'limits', '--output', 'limits.json'];
  const watcher = spawn(process.execPath, watching, { timeout: 60_000 });
  await Promise.race([once(watcher.stdout, 'data'), once(watcher, 'exit')]);
  watcher.kill();
  assert.deepEqual(JSON.parse(readFileSync('limits.json', 'utf8')), { pool: 3 });
  assert.match(await (await fetch(url)).text(), /config\/console\/main\.js/);
  assert.match(await (await fetch(`${url}/console/main.js`)).text(), /Redis Broadcast/);
  await app.close();
  console.log('The admin works.');
}

void main();
