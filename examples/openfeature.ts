// A new checkout for some of the users, through OpenFeature. PUT /checkout/10 gives it to a tenth of them on every
// instance, and GET /checkout?user=ann says which one a user gets.
import { Controller, Get, Inject, Module, Param, ParseIntPipe, Put, Query } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { type Client, OpenFeature } from '@openfeature/server-sdk';
import {
  type DocumentOf,
  type DocumentReport,
  getDocumentToken,
  InjectDocument,
  RedisBroadcastModule,
} from 'nestjs-redis-broadcast';
import { defineFlags, type Flag, FlagsProvider } from 'nestjs-redis-broadcast/openfeature';

const Features = defineFlags({ key: 'features' });
const FLAGS = Symbol('flags');

// Guard it before it faces a network.
@Controller('checkout')
class CheckoutController {
  constructor(
    @Inject(FLAGS) private readonly flags: Client,
    @InjectDocument(Features) private readonly features: DocumentOf<typeof Features>,
  ) {}

  @Get()
  checkout(@Query('user') targetingKey = 'anonymous'): Promise<string> {
    return this.flags.getStringValue('checkout', 'old', { targetingKey });
  }

  @Put(':percent')
  share(@Param('percent', ParseIntPipe) percent: number): Promise<DocumentReport> {
    const fractional = Object.entries({ new: percent, old: 100 - percent });
    const checkout: Flag = { state: 'ENABLED', variants: { new: 'new', old: 'old' }, targeting: { fractional } };
    return this.features.update((old) => ({ ...old, flags: { ...old.flags, checkout } }));
  }
}

@Module({
  imports: [
    RedisBroadcastModule.forRoot({ redis: process.env.REDIS_URL ?? 'redis://localhost:6379', app: 'shop' }),
    RedisBroadcastModule.forFeature(Features),
  ],
  providers: [
    {
      provide: FLAGS,
      inject: [getDocumentToken(Features)],
      async useFactory(features: DocumentOf<typeof Features>): Promise<Client> {
        await OpenFeature.setProviderAndWait(new FlagsProvider(features));
        return OpenFeature.getClient();
      },
    },
  ],
  controllers: [CheckoutController],
})
class AppModule {}

const app = await NestFactory.create(AppModule);
await app.enableShutdownHooks().listen(process.env.PORT ?? 3000, '127.0.0.1');
console.log('Ready');
