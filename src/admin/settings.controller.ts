import { Controller, Get, Put, Req, Res } from '@nestjs/common';
import { answerChange, type HttpRequest, type HttpResponse, reply } from '#admin';
import { RouteStore } from '../route-store/route-store.js';
import { settingsIn } from '../route-store/table-shape.js';
import { GatewayBodyReader } from './body-reader.js';
import { NamedDocuments } from './named-documents.js';
import { notLoaded } from './not-loaded.js';
import { putSettings } from './route-edits.js';

/** What the setting `discovery` comes to, with the services as they are now. */
export interface Discovered {
  /** The routes that it adds after all others. */
  routes: unknown[];
  /** The services that it leaves closed, because a route puts them behind a guard. */
  withheld: string[];
}

/** The settings of the route table, apart from its routes. What `GET` gives, `PUT` takes. */
@Controller()
export class SettingsController {
  constructor(
    private readonly routes: RouteStore,
    private readonly documents: NamedDocuments,
    private readonly bodies: GatewayBodyReader,
  ) {}

  @Get('settings')
  get(@Req() request: HttpRequest, @Res() response: HttpResponse): void {
    this.documents.checkSeen('routes', request);
    if (!this.routes.table) throw notLoaded('route table');
    const { stableValue, status } = this.routes.document;
    reply(response, settingsIn(stableValue), { about: status });
  }

  @Put('settings')
  replace(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return answerChange(request, response, this.documents.routes(request), {
      read: async () => putSettings(await this.bodies.readRoute(request)),
    });
  }

  @Get('discovery')
  discovery(@Req() request: HttpRequest): Discovered {
    this.documents.checkSeen('routes', request);
    const table = this.routes.stableTable;
    if (!table) throw notLoaded('route table');
    return {
      routes: table.discovered.map(({ id }) => table.settings.discovery?.entry(id)?.definition),
      withheld: table.withheld.flatMap(({ destination }) => (destination.kind === 'service' ? destination.name : [])),
    };
  }
}
