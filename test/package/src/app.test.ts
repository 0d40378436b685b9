import { ConfigService } from '@nestjs/config';
import { Test } from '@nestjs/testing';
import { BroadcastPublisher } from 'nestjs-redis-broadcast';
import { BroadcastTestbed } from 'nestjs-redis-broadcast/testing';
import { AppModule, Shop } from './app.module.js';

test('the app runs without Redis', async () => {
  const testbed = new BroadcastTestbed({ documents: { flags: { beta: true } } });
  const app = await testbed.override(Test.createTestingModule({ imports: [AppModule] })).compile();
  await app.init();
  await testbed.broadcast('clear', { region: 'eu' });
  await app.get(BroadcastPublisher).publishAndWait('clear', { region: 'us' });

  expect(app.get(Shop).seen).toEqual(['clear eu', 'clear us']);
  expect(testbed.published).toEqual([{ handlerName: 'clear', payload: { region: 'us' } }]);
  expect(app.get(ConfigService).get('flags.beta')).toBe(true);
  await app.close();
});
