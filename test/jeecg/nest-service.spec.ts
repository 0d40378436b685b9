import { once } from 'node:events';
import { jacksonCodec } from 'nestjs-redis-broadcast';
import { eventually } from '../support/eventually.js';
import { startInstance } from '../support/instance.js';
import { connect, startRedis } from '../support/redis.js';
import { classed, TOPIC, wrapped } from './fixtures.js';

describe('a NestJS service in a JeecgBoot system', () => {
  async function join() {
    const redis = await startRedis();
    return { redis, service: await startInstance(redis.url, 'a', { channel: TOPIC, codec: jacksonCodec }) };
  }

  it('handles socketHandler messages of both shapes', async () => {
    const { redis, service } = await join();
    const payloads = await service.collect('socketHandler');
    const payload = { userId: '', message: '{"cmd":"topic","msgTxt":"停机维护"}' };
    for (const shape of [wrapped, classed]) {
      await redis.client.publish(TOPIC, shape({ handlerName: 'socketHandler', ...payload }));
    }
    await eventually(() => expect(payloads).toEqual([payload, payload]));
  });

  it('calls a Java listener by its bean name, with a type on every nested value', async () => {
    const { redis, service } = await join();
    const java = connect(redis.port);
    await java.subscribe(TOPIC);
    const heard = once(java, 'message');
    await service.publisher.publish('orderListener', { id: 2029000000000000001n, lines: [{ tags: [] }] });
    expect(JSON.parse((await heard)[1])).toEqual([
      'org.jeecg.common.base.BaseMap',
      {
        handlerName: 'orderListener',
        id: ['java.lang.Long', '2029000000000000001'],
        lines: ['java.util.ArrayList', [['java.util.LinkedHashMap', { tags: ['java.util.ArrayList', []] }]]],
        _broadcast: expect.any(String),
      },
    ]);
  });
});
