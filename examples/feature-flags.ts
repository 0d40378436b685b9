// Feature flags through ConfigService. PUT /beta/true on any instance changes GET / on all of them.
import { Controller, Get, Module, Param, ParseBoolPipe, Put } from '@nestjs/common';
import { ConfigModule, ConfigService } from '@nestjs/config';
import { NestFactory } from '@nestjs/core';
import { type DocumentReport, InjectDocument, LiveDocument, RedisBroadcastModule } from 'nestjs-redis-broadcast';
import { LiveConfigModule } from 'nestjs-redis-broadcast/config';
import { z } from 'zod';

const schema = z.object({ beta: z.boolean() });

@Controller()
class AppController {
  constructor(
    private readonly config: ConfigService,
    @InjectDocument('flags') private readonly flags: LiveDocument<z.infer<typeof schema>>,
  ) {}

  @Get()
  checkout(): string {
    return this.config.get<boolean>('flags.beta') ? 'new checkout' : 'old checkout';
  }

  @Put('beta/:on')
  setBeta(@Param('on', ParseBoolPipe) beta: boolean): Promise<DocumentReport> {
    return this.flags.update((old) => ({ ...old, beta }));
  }
}

@Module({
  imports: [
    ConfigModule.forRoot(),
    RedisBroadcastModule.forRoot({ redis: process.env.REDIS_URL ?? 'redis://localhost:6379', app: 'shop' }),
    LiveConfigModule.forFeature({ key: 'flags', schema, initial: { beta: false } }),
  ],
  controllers: [AppController],
})
class AppModule {}

const app = await NestFactory.create(AppModule);
await app.enableShutdownHooks().listen(process.env.PORT ?? 3000, '127.0.0.1');
console.log('Ready');
