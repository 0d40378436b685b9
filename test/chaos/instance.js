// A real gateway of this release, with the admin module and the recorder added.
import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { RedisBroadcastModule } from 'nestjs-redis-broadcast';
import { Follower } from '../../dist/libs/redis-broadcast/src/log/follower.js';
import { Subscriber } from '../../dist/libs/redis-broadcast/src/redis/subscriber.js';
import { LogStore } from '../../dist/libs/redis-broadcast/src/stores/log-store.js';
import { broadcastOptions } from '../../dist/src/environment/broadcast-options.js';
import { gatewayOptions } from '../../dist/src/environment/gateway-options.js';
import { readEnvironment } from '../../dist/src/environment/read-environment.js';
import { GatewayModule } from '../../dist/src/module/gateway.module.js';
import { RouteStore } from '../../dist/src/route-store/route-store.js';
import { holdLayered } from './layers.js';
import { adminModule, holdPrices } from './prices.js';
import { logger, record, tell } from './recorder.js';
import { SECRET_KEY } from './secrets.js';

// The controls for the checkers. The first is a reader that jumps to the head, as a plain subscriber does.
if (process.env.CHAOS_WITHOUT === 'replay') {
  Follower.prototype.readPage = async function () {
    const isFirst = this.cursor === undefined;
    this.cursor = (await app.get(LogStore).read()).head;
    if (isFirst) this.reader.onStart();
    return false;
  };
}
// The second loses every notice of a change to a document.
if (process.env.CHAOS_WITHOUT === 'notices') {
  const { deliver } = Subscriber.prototype;
  Subscriber.prototype.deliver = function (topic, channel, message) {
    if (!channel.includes(':notices:')) deliver.call(this, topic, channel, message);
  };
}

// The third has no key to seal with.
const secretKeys = process.env.CHAOS_WITHOUT === 'sealing' ? undefined : { chaos: SECRET_KEY };

const env = readEnvironment(process.env);
const imports = [
  RedisBroadcastModule.forRoot({ ...broadcastOptions(env), secretKeys }),
  GatewayModule.forRoot(gatewayOptions(env)),
  adminModule(),
];
let app;

async function start() {
  app = await NestFactory.create({ module: class AppModule {}, imports }, new ExpressAdapter(), { logger });
  await app.init();
  const parts = { follower: app.get(Follower), log: app.get(LogStore), routes: app.get(RouteStore) };
  const commands = { ...(await holdLayered(app)), ...(await holdPrices(app, tell)) };
  await app.listen(env.ADMIN_PORT, env.HOST);
  await record(app, parts, commands);
}
void start();
