// Takes one job of the queue "jobs" and never finishes it.
import { NestFactory } from '@nestjs/core';
import { RedisBroadcastModule, WorkQueue } from 'nestjs-redis-broadcast';

const timing = { heartbeatMs: 100, presenceMs: 500 };
const root = RedisBroadcastModule.forRoot({ redis: process.argv[2], app: 'shop', timing });
const app = await NestFactory.createApplicationContext(root, { logger: false });
await app.get(WorkQueue).consume('jobs', () => new Promise(() => console.log('working')));
