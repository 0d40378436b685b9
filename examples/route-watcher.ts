// A microservice that hears each of the gateway's route refreshes.
import { Controller, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Ctx, EventPattern, type MicroserviceOptions } from '@nestjs/microservices';
import { RedisBroadcastContext, RedisBroadcastServer } from 'nestjs-redis-broadcast/microservices';

@Controller()
class RoutesController {
  @EventPattern('refreshRoutes')
  onRefresh(@Ctx() context: RedisBroadcastContext): void {
    console.log(`Routes refreshed by ${context.getBroadcast().sender ?? 'another program'}`);
  }
}

@Module({ controllers: [RoutesController] })
class AppModule {}

const redis = process.env.REDIS_URL ?? 'redis://localhost:6379';
const app = await NestFactory.createMicroservice<MicroserviceOptions>(AppModule, {
  strategy: new RedisBroadcastServer({ redis, app: 'route-watcher' }),
});
await app.enableShutdownHooks().listen();
console.log('Ready');
