import { Module } from '@nestjs/common';
import { APP_FILTER, APP_GUARD } from '@nestjs/core';
import {
  AccessGuard,
  Authenticator,
  BodyReader,
  CallerOperations,
  checkSettings,
  ConsoleController,
  DocumentController,
  ListingController,
  namedCallers,
  Operations,
  PublicFiles,
  RequestsController,
  TokenAuthenticator,
  WebhooksController,
} from '#admin';
import { ADMIN_SETTINGS, type AdminSettings } from '../settings/settings.js';
import { GatewayBodyReader } from './body-reader.js';
import { GatewaysController, StatusController } from './fleet.controller.js';
import { MatchController } from './match.controller.js';
import { gatewayOpenApi } from './openapi.js';
import { GatewayDocuments } from './gateway-documents.js';
import { MonitoringController } from './monitoring.controller.js';
import { GatewayProblemFilter } from './problem.filter.js';
import { RefusalLog } from './refusal-log.js';
import { NamedDocuments } from './named-documents.js';
import { RouteFileController } from './route-file.controller.js';
import { RouteRules } from './route-rules.js';
import { RoutesController } from './routes.controller.js';
import { ServicesController } from './services.controller.js';
import { SettingsController } from './settings.controller.js';

/** The build puts the console's files beside the bundle that this code is part of. */
const FILES: PublicFiles = { consoleFolder: new URL('console/', import.meta.url), openApi: gatewayOpenApi };

const OWNER = 'The "admin" option of GatewayModule';

function authenticatorOf(settings: AdminSettings, { documents }: GatewayDocuments): Authenticator {
  const { token, readToken, tokens, approval = [] } = settings;
  if (approval.length > 0 && !tokens) throw new Error(`${OWNER}: "approval" needs "tokens", which have names.`);
  if (tokens) checkSettings({ documents, tokens, approval }, {}, OWNER);
  const named = namedCallers(tokens);
  if (named.some((caller) => caller.token === token || caller.token === readToken)) {
    throw new Error(`${OWNER}: two of the tokens are the same.`);
  }
  return new TokenAuthenticator([{ token, role: 'write' }, { token: readToken, role: 'read' }, ...named]);
}

/** The calls that any admin API has, and the gateway's own. */
@Module({
  controllers: [
    RoutesController,
    RouteFileController,
    SettingsController,
    ServicesController,
    GatewaysController,
    StatusController,
    MatchController,
    MonitoringController,
    ListingController,
    DocumentController,
    WebhooksController,
    RequestsController,
    ConsoleController,
  ],
  providers: [
    GatewayBodyReader,
    RefusalLog,
    RouteRules,
    GatewayDocuments,
    NamedDocuments,
    { provide: BodyReader, useExisting: GatewayBodyReader },
    { provide: PublicFiles, useValue: FILES },
    { provide: Authenticator, inject: [ADMIN_SETTINGS, GatewayDocuments], useFactory: authenticatorOf },
    {
      provide: CallerOperations,
      inject: [...Operations.needs, GatewayDocuments],
      useFactory: (...parts: ConstructorParameters<typeof Operations>) => new CallerOperations(...parts),
    },
    { provide: APP_GUARD, useClass: AccessGuard },
    { provide: APP_FILTER, useClass: GatewayProblemFilter },
  ],
})
export class GatewayAdminModule {}
