// Each instance caches in memory. DELETE /prices/:sku on any of them clears that entry on all, and says who did.
import { Controller, Delete, Get, Module, Param } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import {
  BroadcastHandler,
  BroadcastPublisher,
  type FleetReport,
  OnBroadcastGap,
  RedisBroadcastModule,
} from 'nestjs-redis-broadcast';

interface Price {
  sku: string;
  loadedAt: number;
}

@Controller('prices')
class PricesController {
  private readonly cache = new Map<string, Price>();

  constructor(private readonly publisher: BroadcastPublisher) {}

  @Get(':sku')
  read(@Param('sku') sku: string): Price {
    const price = this.cache.get(sku) ?? { sku, loadedAt: Date.now() };
    this.cache.set(sku, price);
    return price;
  }

  @Delete(':sku')
  invalidate(@Param('sku') sku: string): Promise<FleetReport> {
    return this.publisher.publishAndWait('priceChanged', { sku });
  }

  @BroadcastHandler('priceChanged')
  evict({ sku }: { sku: string }): void {
    this.cache.delete(sku);
  }

  /** Any entry may be stale after messages were missed. */
  @OnBroadcastGap()
  evictAll(): void {
    this.cache.clear();
  }
}

const redis = process.env.REDIS_URL ?? 'redis://localhost:6379';

@Module({ imports: [RedisBroadcastModule.forRoot({ redis, app: 'prices' })], controllers: [PricesController] })
class AppModule {}

const app = await NestFactory.create(AppModule);
await app.enableShutdownHooks().listen(process.env.PORT ?? 3000, '127.0.0.1');
console.log('Ready');
