import {
  Controller,
  type DynamicModule,
  Module,
  SetMetadata,
  type Type,
  UseFilters,
  UseGuards,
  VERSION_NEUTRAL,
} from '@nestjs/common';
import { MODULE_PATH, PATH_METADATA } from '@nestjs/common/constants.js';
import { ApplicationConfig, HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import { ConfigStore, RedisConnection } from 'nestjs-redis-broadcast';
import { DOCUMENT_LIMITS } from '../contract/text/limits.js';
import { Operations } from '../operations/operations.js';
import { Webhooks } from '../webhooks/webhooks.js';
import { AccessGuard, Authenticator, CallerOperations, namedCallers, TokenAuthenticator } from './access.js';
import { BodyReader } from './bodies.js';
import { BroadcastsController } from './broadcasts.controller.js';
import { checkIdentified, checkMounting, checkSettings } from './check-options.js';
import { ConsoleController, PublicFiles } from './console.controller.js';
import { DocumentController, ListingController } from './documents.controller.js';
import { installEarlyHook } from './early-hook.js';
import { InstancesController } from './instances.controller.js';
import { adminOpenApi } from './openapi/admin-api.js';
import type { AdminSettings, BroadcastAdminAsyncOptions, BroadcastAdminOptions } from './options.js';
import { ProblemFilter } from './problem.filter.js';
import { WebhooksController } from './webhooks.controller.js';
import { RequestsController } from './requests.controller.js';

const SETTINGS = Symbol('AdminSettings');
const EARLY_HOOK = Symbol('EarlyHook');

const CALLS = [
  ListingController,
  DocumentController,
  RequestsController,
  InstancesController,
  BroadcastsController,
  WebhooksController,
];

/** As `@ApiExcludeController()`, without needing its package. The admin describes itself, in its own `openapi.json`. */
const NOT_IN_SWAGGER = SetMetadata('swagger/apiExcludeController', [true]);

/** The build puts the console there, as seen from each bundle that has this code. */
const FILES: PublicFiles = { consoleFolder: new URL('../admin/console/', import.meta.url), openApi: adminOpenApi };

/** The REST API and the console for the documents that it lists. It needs `RedisBroadcastModule`, and holds nothing. */
@Module({})
export class BroadcastAdminModule {
  static register({ path, guards, decorators, imports, ...settings }: BroadcastAdminOptions): DynamicModule {
    checkSettings(settings, { guards });
    return BroadcastAdminModule.registerAsync({ path, guards, decorators, imports, useFactory: () => settings });
  }

  /** Like `register`, with settings that are made from other providers. */
  static registerAsync({ inject, useFactory, ...mounting }: BroadcastAdminAsyncOptions): DynamicModule {
    checkMounting(mounting);
    const { path = 'config', guards = [], decorators = [], imports } = mounting;
    const guarded = UseGuards(...guards, AccessGuard);
    return {
      module: BroadcastAdminModule,
      imports,
      controllers: [
        ...CALLS.map((controller) => mount(controller, path, guarded, ...decorators)),
        mount(ConsoleController, path, ...decorators),
      ],
      providers: [
        {
          provide: SETTINGS,
          inject,
          useFactory: async (...providers: never[]) => checkSettings(await useFactory(...providers), mounting),
        },
        {
          provide: CallerOperations,
          inject: [...Operations.needs, SETTINGS],
          useFactory: (...parts: ConstructorParameters<typeof Operations>) => new CallerOperations(...parts),
        },
        {
          provide: Webhooks,
          inject: [ConfigStore, RedisConnection, SETTINGS],
          useFactory: (feed: ConfigStore, redis: RedisConnection, { documents, webhooks }: AdminSettings) =>
            new Webhooks(feed, redis, documents, webhooks),
        },
        { provide: Authenticator, inject: [SETTINGS], useFactory: authenticatorOf },
        {
          provide: BodyReader,
          inject: [SETTINGS],
          useFactory: ({ bodyBytes: most = DOCUMENT_LIMITS.bytes.most }: AdminSettings) =>
            new BodyReader({ ...DOCUMENT_LIMITS, bytes: { most, name: 'bodyBytes' } }),
        },
        { provide: PublicFiles, useValue: FILES },
        {
          provide: EARLY_HOOK,
          inject: [HttpAdapterHost, ApplicationConfig, ModulesContainer],
          useFactory: (host: HttpAdapterHost, config: ApplicationConfig, modules: ModulesContainer) =>
            installEarlyHook(host, () => rootsOf(path, config, modules)),
        },
      ],
    };
  }
}

/** A subclass, so that each registration has a path and guards of its own. */
function mount(controller: Type<object>, path: string, ...decorators: ClassDecorator[]): Type {
  class Mounted extends controller {}
  Object.defineProperty(Mounted, 'name', { value: `Admin${controller.name}` });
  const whole = `${path}/${Reflect.getMetadata(PATH_METADATA, controller) as string}`.replace(/\/+/g, '/');
  const own = [Controller({ path: whole, version: VERSION_NEUTRAL }), UseFilters(new ProblemFilter()), NOT_IN_SWAGGER];
  for (const decorate of [...own, ...decorators]) decorate(Mounted);
  return Mounted;
}

/** Under any path that `RouterModule` gives it, with the global prefix and, as that can have exceptions, without. */
function rootsOf(path: string, config: ApplicationConfig, { applicationId }: ModulesContainer): string[] {
  const routed = Reflect.getMetadata(MODULE_PATH + applicationId, BroadcastAdminModule) as string | undefined;
  return [config.getGlobalPrefix(), ''].map((prefix) => [prefix, routed, path].join('/'));
}

function authenticatorOf(settings: AdminSettings): Authenticator {
  const { tokens } = settings;
  if (tokens) return new TokenAuthenticator(namedCallers(tokens));
  return {
    identify: async (request) =>
      settings.identify ? checkIdentified(await settings.identify(request)) : { role: 'write' },
  };
}
