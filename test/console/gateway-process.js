// An app that embeds the built gateway, which has the console's files beside it.
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { RedisBroadcastModule } from 'nestjs-redis-broadcast';
import { GatewayModule } from 'nestjs-redis-broadcast/gateway';

const { redis, ...options } = JSON.parse(process.argv[2]);
const root = RedisBroadcastModule.forRoot({ redis, app: 'edge', timing: { absenceMs: 1 } });

class App {}
Module({ imports: [root, GatewayModule.forRoot(options)] })(App);

await NestFactory.createApplicationContext(App, { logger: ['error'] });
