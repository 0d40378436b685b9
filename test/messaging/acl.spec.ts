import { readFileSync } from 'node:fs';
import { BroadcastHistory, Channels, Keyspace, WorkQueue } from 'nestjs-redis-broadcast';
import { RedisBroadcastClient } from 'nestjs-redis-broadcast/microservices';
import { lastValueFrom } from 'rxjs';
import { eventually } from '../support/eventually.js';
import { logs, startInstance } from '../support/instance.js';
import { fromRedis, startRedis } from '../support/redis.js';

fromRedis(6.2).test(
  "every feature works as the manual's ACL user, who needs two more patterns for key events",
  async () => {
    const redis = await startRedis('--notify-keyspace-events', 'KEA');
    const [line] = /^ACL SETUSER .*/m.exec(readFileSync('docs/redis.md', 'utf8'));
    const [command, ...args] = line.split(' ');
    await redis.client.call(command, ...args, '&shop:n*', '&__keyspace@0__:shop:cart');
    const url = `redis://app:password@127.0.0.1:${redis.port}`;
    const { app, publisher, health } = await startInstance(url, 'a', { namespace: 'shop' });
    const [channels, queue, seen] = [app.get(Channels), app.get(WorkQueue), []];

    await channels.psubscribe('n*', (text) => seen.push(text));
    await app.get(Keyspace).watchKey('cart', ({ event }) => seen.push(event));
    await queue.consume('jobs', () => Promise.reject(new Error('failing')), { attempts: 2, backoffMs: 1 });
    await channels.publish('news', 'hello');
    await redis.client.set('shop:cart', 1);
    await queue.push('jobs', 1);
    await publisher.publish('x');

    await eventually(async () => expect(await redis.client.lrange('shop:{shop:jobs}:dead', 0, -1)).toEqual(['1']));
    expect([seen, await channels.patternCount(), health.status.status]).toEqual([['hello', 'set'], 2, 'up']);
    expect((await app.get(BroadcastHistory).read({ last: 1 })).messages).toHaveLength(1);
  },
);

fromRedis(6.2).test('an instance logs the answers and the replies that Redis refuses', async () => {
  const redis = await startRedis();
  await redis.client.call('ACL', 'SETUSER', 'app', 'on', '>password', '~*', '&*', '+@all');
  const caller = await startInstance(redis.url, 'caller', { timing: { reportMs: 200 } });
  const { registry } = await startInstance(`redis://app:password@127.0.0.1:${redis.port}`, 'muted');
  await registry.register('ping', () => 'pong');
  await redis.client.call('ACL', 'SETUSER', 'app', '-publish');

  await caller.publisher.publishAndWait('ping');
  const client = new RedisBroadcastClient(caller.app);
  await expect(lastValueFrom(client.send('ping', {}))).rejects.toMatchObject({ code: 'TIMEOUT' });
  await client.close();
  for (const refusal of [/Sending an answer failed.*NOPERM/, /Sending a reply failed.*NOPERM/]) {
    await eventually(() => expect(logs).toContainEqual(expect.stringMatching(refusal)));
  }
});
