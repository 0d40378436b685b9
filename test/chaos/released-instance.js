// A real gateway of release 0.2.0, with the recorder added. `programs.ts` says where these imports lead.
import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import { AppModule } from 'released-gateway/app/app.module.js';
import { readEnvironment } from 'released-gateway/environment/read-environment.js';
import { RouteStore } from 'released-gateway/route-store/route-store.js';
import { Follower } from 'released-library/log/follower.js';
import { LogStore } from 'released-library/stores/log-store.js';
import { logger, record } from './recorder.js';

async function start() {
  const app = await NestFactory.createApplicationContext(AppModule.of(readEnvironment(process.env)), { logger });
  await record(app, { follower: app.get(Follower), log: app.get(LogStore), routes: app.get(RouteStore) });
}
void start();
