import { Injectable, Module } from '@nestjs/common';
import { ConfigModule, ConfigService } from '@nestjs/config';
import { Test } from '@nestjs/testing';
import { InjectDocument, type LiveDocument } from 'nestjs-redis-broadcast';
import { LiveConfigModule } from 'nestjs-redis-broadcast/config';
import { BroadcastTestbed } from 'nestjs-redis-broadcast/testing';
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { startInstance } from '../support/instance.js';
import { startRedis, type TestRedis } from '../support/redis.js';

let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis()));
beforeEach(() => redis.client.flushall());

const schema = z.object({ beta: z.boolean().default(false), limits: z.record(z.string(), z.number()).optional() });

@Injectable()
class Reader {
  atInit: unknown;

  constructor(
    readonly config: ConfigService,
    @InjectDocument('flags') readonly flags: LiveDocument<z.output<typeof schema>, z.input<typeof schema>>,
  ) {}

  onModuleInit() {
    this.atInit = this.config.get('flags.beta');
  }
}

async function start(id: string, configOptions = {}, server = redis) {
  @Module({ imports: [ConfigModule], providers: [Reader] })
  class Feature {}
  const imports = [
    Feature,
    ConfigModule.forRoot({ ignoreEnvFile: true, load: [() => ({ port: 3000 })], ...configOptions }),
    LiveConfigModule.forFeature({ key: 'flags', schema, initial: {} }),
    LiveConfigModule.forFeature({ key: 'shop.banner', namespace: 'banner', initial: 'Welcome' }),
  ];
  return (await startInstance(server.url, id, { imports })).app.get(Reader);
}

test.each([{}, { cache: true }, { isGlobal: true }])(
  'follows the document on every instance with %j',
  async (options) => {
    await redis.client.set('flags', '{"beta":true,"limits":{"a":1,"b":2}}');
    const env = { ...process.env };
    const [a, b] = [await start('a', options), await start('b', options)];
    expect([b.atInit, b.config.get('flags.limits.b'), b.config.get('port')]).toEqual([true, 2, 3000]);
    expect(b.config.get('banner')).toBe('Welcome');

    await a.flags.set({ limits: { a: 5 } });
    for (const { config } of [a, b]) {
      expect(config.get('flags')).toEqual({ beta: false, limits: { a: 5 } });
      expect([config.get('flags.beta'), config.get('flags.limits.b', 'gone')]).toEqual([false, 'gone']);
      expect(() => config.getOrThrow('flags.limits.b')).toThrow('does not exist');
    }
    expect({ ...process.env }).toEqual(env);
  },
);

test('keeps the value through a restart, and follows on', async () => {
  const own = await startRedis();
  const { config, flags } = await start('a', {}, own);
  await flags.set({ beta: true });
  await own.stop();
  expect(config.get('flags.beta')).toBe(true);
  await own.start();
  await own.client.set('flags', '{"limits":{"a":1}}');
  await eventually(() => expect(config.get('flags.limits.a')).toBe(1));
});

test('refuses a namespace that is taken or is a path, and an app without ConfigService', async () => {
  const boot = async (...more) => {
    const imports = [
      new BroadcastTestbed().forRoot(),
      LiveConfigModule.forFeature({ key: 'flags', initial: {} }),
      ...more,
    ];
    await (await Test.createTestingModule({ imports }).compile()).init();
  };
  const taken = ConfigModule.forRoot({ ignoreEnvFile: true, load: [() => ({ flags: {} })] });
  await expect(boot(taken)).rejects.toThrow('already has that name');
  await expect(boot()).rejects.toThrow('Import ConfigModule.forRoot()');
  expect(() => LiveConfigModule.forFeature({ key: 'a.b', initial: 1 })).toThrow('Give a namespace');
});
