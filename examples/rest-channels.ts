// Plain pub/sub over REST: PUT /channels/:name subscribes, POST publishes { "text": "..." }, DELETE unsubscribes.
import { BadRequestException, Body, Controller, Delete, Get, Module, Param, Post, Put } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Channels, RedisBroadcastModule, type Subscription } from 'nestjs-redis-broadcast';

@Controller('channels')
class ChannelsController {
  private readonly subscriptions = new Map<string, Promise<Subscription>>();

  constructor(private readonly channels: Channels) {}

  @Get()
  list(): Promise<string[]> {
    return this.channels.active();
  }

  @Put(':name')
  async subscribe(@Param('name') name: string): Promise<void> {
    const subscription =
      this.subscriptions.get(name) ??
      this.channels.subscribe(name, (text, { channel }) => console.log(JSON.stringify({ channel, text })));
    this.subscriptions.set(name, subscription);
    await subscription.catch((error: unknown) => {
      this.subscriptions.delete(name);
      throw error;
    });
  }

  @Post(':name')
  async publish(@Param('name') name: string, @Body('text') text: unknown): Promise<{ receivers: number }> {
    if (typeof text !== 'string') throw new BadRequestException('Send { "text": "..." } as JSON.');
    return { receivers: await this.channels.publish(name, text) };
  }

  @Delete(':name')
  async unsubscribe(@Param('name') name: string): Promise<void> {
    const subscription = this.subscriptions.get(name);
    this.subscriptions.delete(name);
    await (await subscription)?.unsubscribe();
  }
}

const redis = process.env.REDIS_URL ?? 'redis://localhost:6379';

@Module({ imports: [RedisBroadcastModule.forRoot({ redis, app: 'chat' })], controllers: [ChannelsController] })
class AppModule {}

const app = await NestFactory.create(AppModule);
await app.enableShutdownHooks().listen(process.env.PORT ?? 3000, '127.0.0.1');
console.log('Ready');
