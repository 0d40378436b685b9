// Nest's log level follows a document. GET / logs a debug line, which shows only while an override asks for it:
//   npx nestjs-redis-broadcast set log level=debug --to 'orders:*' --for 15m
import { Controller, Get, Injectable, Logger, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { defineDocument, OnDocument, RedisBroadcastModule, type ValueOf } from 'nestjs-redis-broadcast';
import { z } from 'zod';

const LEVELS = ['fatal', 'error', 'warn', 'log', 'debug', 'verbose'] as const;
const Log = defineDocument({ key: 'log', schema: z.object({ level: z.enum(LEVELS) }), defaults: { level: 'log' } });

@Injectable()
class LogLevel {
  @OnDocument(Log)
  follow({ level }: ValueOf<typeof Log>): void {
    Logger.overrideLogger(LEVELS.slice(0, LEVELS.indexOf(level) + 1));
  }
}

@Controller()
class OrdersController {
  private readonly logger = new Logger('Orders');

  @Get()
  list(): string {
    this.logger.debug('Listing the orders');
    return Logger.isLevelEnabled('debug') ? 'logged' : 'not logged';
  }
}

@Module({
  imports: [
    RedisBroadcastModule.forRoot({
      redis: process.env.REDIS_URL ?? 'redis://localhost:6379',
      app: 'orders',
      labels: { region: process.env.REGION },
    }),
    RedisBroadcastModule.forFeature(Log),
  ],
  providers: [LogLevel],
  controllers: [OrdersController],
})
class AppModule {}

const app = await NestFactory.create(AppModule);
await app.enableShutdownHooks().listen(process.env.PORT ?? 3000, '127.0.0.1');
console.log('Ready');
