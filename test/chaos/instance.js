// A real gateway of this release, with the recorder added.
import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import { Follower } from '../../dist/libs/redis-broadcast/src/log/follower.js';
import { Subscriber } from '../../dist/libs/redis-broadcast/src/redis/subscriber.js';
import { LogStore } from '../../dist/libs/redis-broadcast/src/stores/log-store.js';
import { AppModule } from '../../dist/src/app/app.module.js';
import { readEnvironment } from '../../dist/src/environment/read-environment.js';
import { RouteStore } from '../../dist/src/route-store/route-store.js';
import { holdLayered } from './layers.js';
import { logger, record } from './recorder.js';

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

const app = await NestFactory.createApplicationContext(AppModule.of(readEnvironment(process.env)), { logger });
const parts = { follower: app.get(Follower), log: app.get(LogStore), routes: app.get(RouteStore) };
await record(app, parts, await holdLayered(app));
