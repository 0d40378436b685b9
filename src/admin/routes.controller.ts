import { Controller, Delete, Get, Put, Req, Res } from '@nestjs/common';
import type { DocumentStatus } from 'nestjs-redis-broadcast';
import { z } from 'zod';
import {
  answerChange,
  CHANGE_QUERY,
  type HttpRequest,
  type HttpResponse,
  paramOf,
  reply,
  type Revised,
  RevisionsController,
  type Steered,
} from '#admin';
import { DOCUMENT_NAMES, type DocumentName } from '../rollouts/document-names.js';
import { RouteStore } from '../route-store/route-store.js';
import { routesIn, settingsIn } from '../route-store/table-shape.js';
import { idOf, type WrittenSettings } from '../routing/index.js';
import { GatewayBodyReader } from './body-reader.js';
import { NamedDocuments } from './named-documents.js';
import { notLoaded } from './not-loaded.js';
import { noSuchRoute, putRoute, removeRoute } from './route-edits.js';
import { RouteRules } from './route-rules.js';

const PUT_QUERY = CHANGE_QUERY.extend({ replaces: z.string().min(1).optional() });

/** The stable table of the answering instance, which is never a rollout's candidate. */
export interface RouteList extends WrittenSettings {
  revision: number;
  routes: unknown[];
  /** False if it has none yet, in which case the empty list says nothing about the fleet's. */
  loaded: boolean;
  state: DocumentStatus['state'];
}

/** Reads and changes the route table. Its history, and the rollouts, are at the root. */
@Controller()
export class RoutesController extends RevisionsController {
  protected override readonly rolloutQuery = { document: z.enum(DOCUMENT_NAMES).optional() };

  constructor(
    private readonly routes: RouteStore,
    private readonly documents: NamedDocuments,
    private readonly rules: RouteRules,
    private readonly bodies: GatewayBodyReader,
  ) {
    super();
  }

  @Get('routes')
  list(@Req() request: HttpRequest, @Res() response: HttpResponse): void {
    this.documents.checkSeen('routes', request);
    const { revision, stableValue: table, status } = this.routes.document;
    const loaded = this.routes.table !== undefined;
    const list: RouteList = { revision, routes: routesIn(table), ...settingsIn(table), loaded, state: status.state };
    reply(response, list, { about: status });
  }

  @Get('routes/:id')
  get(@Req() request: HttpRequest, @Res() response: HttpResponse): void {
    this.documents.checkSeen('routes', request);
    if (!this.routes.table) throw notLoaded('route table');
    const [id, { stableValue, status }] = [paramOf(request, 'id'), this.routes.document];
    const route = routesIn(stableValue).find((candidate) => idOf(candidate) === id);
    if (route === undefined) throw noSuchRoute(id);
    reply(response, route as object, { about: status });
  }

  @Put('routes')
  replace(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    const warnings: string[] = [];
    return answerChange(request, response, this.documents.routes(request, warnings), {
      read: async () => {
        const file = await this.bodies.readRoutes(request);
        warnings.push(...file.warnings);
        return { kind: 'set', value: await this.rules.tableIn(file) };
      },
    });
  }

  @Put('routes/:id')
  put(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return answerChange(request, response, this.documentOf(request), {
      query: PUT_QUERY,
      read: async ({ replaces }) => putRoute(paramOf(request, 'id'), await this.bodies.readRoute(request), replaces),
    });
  }

  @Delete('routes/:id')
  remove(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return answerChange(request, response, this.documentOf(request), {
      read: ({ dryRun }) => {
        // Without Redis, a dry run would say that there is no such route.
        if (dryRun && !this.routes.table) throw notLoaded('route table');
        return removeRoute(paramOf(request, 'id'));
      },
    });
  }

  protected documentOf(request: HttpRequest): Revised {
    return this.documents.routes(request);
  }

  protected rolloutsOf(request: HttpRequest, { document }: { document?: DocumentName }): Steered {
    return this.documents.rollouts(request, document);
  }
}
