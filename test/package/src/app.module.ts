// An app that uses every part of the package. The same source is built on each supported stack.
import { Controller, Inject, Injectable, Module } from '@nestjs/common';
import { ConfigModule, ConfigService, type ConfigType, registerAs } from '@nestjs/config';
import { ModuleRef } from '@nestjs/core';
import { ClientsModule, EventPattern, MessagePattern } from '@nestjs/microservices';
import { trace } from '@opentelemetry/api';
import { IsInt, IsString, Min } from 'class-validator';
import {
  BroadcastHandler,
  defineDocument,
  type KeyEvent,
  Live,
  liveProvider,
  OnChannel,
  OnDocument,
  OnKey,
  QueueWorker,
  RedisBroadcastModule,
} from 'nestjs-redis-broadcast';
import { LiveConfigModule } from 'nestjs-redis-broadcast/config';
import { RedisBroadcastClient } from 'nestjs-redis-broadcast/microservices';
import { defineFlags } from 'nestjs-redis-broadcast/openfeature';
import { setTimeout as sleep } from 'node:timers/promises';
import { of } from 'rxjs';

declare module 'nestjs-redis-broadcast' {
  interface Broadcasts {
    clear: { region: string };
  }
}

export type Flags = { beta?: boolean };

export const dbConfig = registerAs('db', () => ({ pool: 5 }));

export const Features = defineFlags({ key: 'features' });
export const Smtp = defineDocument({ key: 'smtp', defaults: { host: 'one' } });

export abstract class Mailer extends Live<{ host: string; isOpen: boolean }> {}

const mailer = liveProvider({
  provide: Mailer,
  document: Smtp,
  useFactory: ({ host }) => ({ host, isOpen: true }),
  dispose: (client) => (client.isOpen = false),
});

class DbSettings {
  @IsInt()
  @Min(1)
  pool!: number;
}

class Mail {
  @IsString()
  to!: string;
}

@Injectable()
export class Pool {
  readonly sizes: number[] = [];
  /** The trace that the last call ran in. */
  traceId?: string;

  constructor(@Inject(dbConfig.KEY) readonly config: ConfigType<typeof dbConfig>) {}

  @OnDocument('db')
  resize({ pool }: DbSettings) {
    this.traceId = trace.getActiveSpan()?.spanContext().traceId;
    if (pool > 100) throw new Error('The server takes only 100');
    this.sizes.push(pool);
  }
}

@Injectable()
class Regions {
  readonly known = ['eu', 'us'];
}

@Module({ providers: [Regions], exports: [Regions] })
class RegionsModule {}

@Injectable()
export class Shop {
  readonly seen: string[] = [];
  traceId?: string;

  @BroadcastHandler('clear')
  clear({ region }: { region: string }) {
    this.traceId = trace.getActiveSpan()?.spanContext().traceId;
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

  @QueueWorker('mail', { schema: Mail })
  async mail({ to }: Mail) {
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

  @MessagePattern('count')
  count() {
    return of(1, 2, 3);
  }

  @EventPattern('fail')
  fail(reason: string) {
    throw new Error(reason);
  }
}

export const readPool = (config: ConfigService) => config.get('db.pool', 10);
const useFactory = (app: ModuleRef) => ({ customClass: RedisBroadcastClient, options: app });

@Module({
  imports: [
    RedisBroadcastModule.forRoot({ redis: process.env.REDIS_URL!, namespace: process.env.NAMESPACE, app: 'shop' }),
    ConfigModule.forRoot({ cache: true }),
    LiveConfigModule.forFeature<Flags>({ key: 'flags', initial: {} }),
    LiveConfigModule.forFeature(dbConfig, { schema: DbSettings }),
    RedisBroadcastModule.forFeature(Features),
    RedisBroadcastModule.forFeature(Smtp),
    RedisBroadcastModule.forFeatureAsync<string>({
      key: 'region',
      imports: [RegionsModule],
      inject: [Regions],
      useFactory: ({ known }: Regions) => ({
        initial: 'eu',
        check(region) {
          if (!known.includes(region)) throw new Error('No such region');
        },
      }),
    }),
    ClientsModule.registerAsync([{ name: 'BUS', inject: [ModuleRef], useFactory }]),
  ],
  providers: [
    Shop,
    Pool,
    mailer,
    { provide: 'POOL_AT_BOOT', inject: [ConfigService, dbConfig.KEY], useFactory: readPool },
  ],
  controllers: [RpcController],
})
export class AppModule {}
