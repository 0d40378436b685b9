// A connection pool and a cron job that follow a document. PUT /sync with { "origin", "connections", "cron" } changes
// both on every instance. A bad expression is refused, and so is an origin that the first instance cannot reach.
// Set SUPPLIER_URL to any HTTP server of yours.
import { Body, Controller, Injectable, Module, Put, UnprocessableEntityException } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ScheduleModule, SchedulerRegistry } from '@nestjs/schedule';
import { CronJob, validateCronExpression } from 'cron';
import {
  type ApplyContext,
  BroadcastError,
  defineDocument,
  type DocumentOf,
  type DocumentReport,
  InjectDocument,
  Live,
  liveProvider,
  OnDocument,
  RedisBroadcastModule,
  type ValueOf,
} from 'nestjs-redis-broadcast';
import { Pool } from 'undici';
import { z } from 'zod';

const Sync = defineDocument({
  key: 'sync',
  schema: z.object({
    origin: z.url(),
    connections: z.int().min(1),
    cron: z.string().refine((text) => validateCronExpression(text).valid, 'Not a cron expression'),
  }),
  defaults: { origin: process.env.SUPPLIER_URL ?? 'http://127.0.0.1:8000', connections: 4, cron: '0 3 * * *' },
});
type Sync = ValueOf<typeof Sync>;

abstract class Supplier extends Live<Pool> {}

const supplier = liveProvider({
  provide: Supplier,
  document: Sync,
  select: ({ origin, connections }) => ({ origin, connections }),
  // The new pool has to prove itself before the old one goes. A throw is in the writer's report.
  async useFactory({ origin, connections }) {
    const pool = new Pool(origin, { connections });
    try {
      await (await pool.request({ method: 'HEAD', path: '/', headersTimeout: 5000 })).body.dump();
      return pool;
    } catch (error) {
      await pool.destroy();
      throw error;
    }
  },
  dispose: (pool) => pool.close(),
});

@Injectable()
class PriceSync {
  constructor(
    private readonly scheduler: SchedulerRegistry,
    private readonly supplier: Supplier,
  ) {}

  @OnDocument(Sync)
  reschedule({ cron }: Sync, { draining }: ApplyContext): void {
    if (draining) return;
    const onTick = async (): Promise<void> => {
      const { body } = await this.supplier.current.request({ method: 'GET', path: '/prices' });
      console.log(`Prices: ${await body.text()}`);
    };
    const job = CronJob.from({ cronTime: cron, onTick, errorHandler: console.error, start: true });
    if (this.scheduler.doesExist('cron', 'prices')) this.scheduler.deleteCronJob('prices');
    this.scheduler.addCronJob('prices', job);
  }
}

// Guard it before it faces a network.
@Controller('sync')
class SyncController {
  constructor(@InjectDocument(Sync) private readonly sync: DocumentOf<typeof Sync>) {}

  @Put()
  change(@Body() next: Sync): Promise<DocumentReport> {
    return this.sync.set(next).catch((error: unknown) => {
      const isRefused = error instanceof BroadcastError && error.code === 'INVALID_VALUE';
      throw isRefused ? new UnprocessableEntityException(error.message) : error;
    });
  }
}

@Module({
  imports: [
    ScheduleModule.forRoot(),
    RedisBroadcastModule.forRoot({ redis: process.env.REDIS_URL ?? 'redis://localhost:6379', app: 'shop' }),
    RedisBroadcastModule.forFeature(Sync),
  ],
  providers: [supplier, PriceSync],
  controllers: [SyncController],
})
class AppModule {}

const app = await NestFactory.create(AppModule);
await app.enableShutdownHooks().listen(process.env.PORT ?? 3000, '127.0.0.1');
console.log('Ready');
