import { ConfigModule, ConfigService } from '@nestjs/config';
import { Test } from '@nestjs/testing';
import { BroadcastPublisher, RedisBroadcastModule } from 'nestjs-redis-broadcast';
import { BroadcastAdminModule } from 'nestjs-redis-broadcast/admin';
import { GatewayModule } from 'nestjs-redis-broadcast/gateway';
import { BroadcastTestbed } from 'nestjs-redis-broadcast/testing';
import { AppModule, Mailer, Pool, readPool, Shop, Smtp } from './app.module.js';

test('the app runs without Redis', async () => {
  const testbed = new BroadcastTestbed({ documents: { flags: { beta: true }, db: { pool: 50 } } });
  const app = await testbed.override(Test.createTestingModule({ imports: [AppModule] })).compile();
  await app.init();
  await testbed.broadcast('clear', { region: 'eu' });
  await app.get(BroadcastPublisher).publishAndWait('clear', { region: 'us' });

  expect(app.get(Shop).seen).toEqual(['clear eu', 'clear us']);
  expect(testbed.published).toEqual([{ handlerName: 'clear', payload: { region: 'us' } }]);
  expect(app.get(ConfigService).get('flags.beta')).toBe(true);
  expect([app.get('POOL_AT_BOOT'), app.get(Pool).config.pool, app.get(Pool).sizes]).toEqual([50, 50, [50]]);
  expect((await testbed.setDocument('db', { pool: 0 })).errors.join()).toContain('pool must not be less than 1');
  await testbed.setDocument(Smtp, { host: 'two' });
  expect(app.get(Mailer).current.host).toBe('two');
  await app.close();
});

test('a factory that reads a document too early fails the boot', async () => {
  const providers = [{ provide: 'POOL', inject: [ConfigService], useFactory: readPool }];
  const builder = Test.createTestingModule({ imports: [ConfigModule, AppModule], providers });
  await expect(new BroadcastTestbed().override(builder).compile()).rejects.toThrow('before its document was open');
});

test('the bundled modules load', () => {
  expect([BroadcastAdminModule.name, GatewayModule.name]).toEqual(['BroadcastAdminModule', 'GatewayModule']);
});

test('a second forRoot fails the boot', async () => {
  const second = RedisBroadcastModule.forRoot({ redis: 'redis://localhost', app: 'shop', channel: 'other' });
  const builder = Test.createTestingModule({ imports: [AppModule, second] });
  await expect(new BroadcastTestbed().override(builder).compile()).rejects.toThrow('imported twice');
});
