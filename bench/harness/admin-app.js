// An app that serves the admin module, and holds no document.
import 'reflect-metadata';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { BroadcastAdminModule } from '../../dist/admin/index.js';
import { RedisBroadcastModule } from '../../dist/libs/redis-broadcast/src/index.js';
import { answer } from './process.js';

answer({
  async start(port, options, adminOptions) {
    class App {}
    Module({ imports: [RedisBroadcastModule.forRoot(options), BroadcastAdminModule.register(adminOptions)] })(App);
    await (await NestFactory.create(App, { logger: ['error', 'warn'] })).listen(port, '127.0.0.1');
  },
});
