// An app that uses every part of the package. The same source is built on each supported stack.
import { Controller, Injectable, Module } from '@nestjs/common';
import { ConfigModule } from '@nestjs/config';
import { ModuleRef } from '@nestjs/core';
import { ClientsModule, EventPattern, MessagePattern } from '@nestjs/microservices';
import {
  BroadcastHandler,
  type KeyEvent,
  OnChannel,
  OnKey,
  QueueWorker,
  RedisBroadcastModule,
} from 'nestjs-redis-broadcast';
import { LiveConfigModule } from 'nestjs-redis-broadcast/config';
import { RedisBroadcastClient } from 'nestjs-redis-broadcast/microservices';
import { setTimeout as sleep } from 'node:timers/promises';

declare module 'nestjs-redis-broadcast' {
  interface Broadcasts {
    clear: { region: string };
  }
}

export type Flags = { beta?: boolean };

@Injectable()
export class Shop {
  readonly seen: string[] = [];

  @BroadcastHandler('clear')
  clear({ region }: { region: string }) {
    this.seen.push(`clear ${region}`);
  }

  @OnChannel('news')
  onNews(text: string) {
    this.seen.push(`news ${text}`);
  }

  @OnKey('cart:*')
  onCart({ key, event }: KeyEvent) {
    this.seen.push(`${event} ${key}`);
  }

  @QueueWorker('mail')
  async mail({ to }: { to: string }) {
    this.seen.push(`mailing ${to}`);
    await sleep(200);
    this.seen.push(`mailed ${to}`);
  }

  onModuleDestroy() {
    this.seen.push('destroyed');
  }
}

@Controller()
class RpcController {
  @MessagePattern({ cmd: 'sum' })
  sum(numbers: number[]) {
    return numbers.reduce((a, b) => a + b);
  }

  @EventPattern('fail')
  fail(reason: string) {
    throw new Error(reason);
  }
}

const useFactory = (app: ModuleRef) => ({ customClass: RedisBroadcastClient, options: app });

@Module({
  imports: [
    RedisBroadcastModule.forRoot({ redis: process.env.REDIS_URL!, namespace: process.env.NAMESPACE, app: 'shop' }),
    ConfigModule.forRoot({ cache: true }),
    LiveConfigModule.forFeature<Flags>({ key: 'flags', initial: {} }),
    ClientsModule.registerAsync([{ name: 'BUS', inject: [ModuleRef], useFactory }]),
  ],
  providers: [Shop],
  controllers: [RpcController],
})
export class AppModule {}
