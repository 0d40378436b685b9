import { Controller, Get, Put, Req, Res } from '@nestjs/common';
import { answerChange, type HttpRequest, type HttpResponse, reply } from '#admin';
import { ServiceDirectory } from '../services/service-directory.js';
import { GatewayBodyReader } from './body-reader.js';
import { NamedDocuments } from './named-documents.js';
import { notLoaded } from './not-loaded.js';

/** Reads and replaces the service document. What `GET` gives, `PUT` takes. */
@Controller('services')
export class ServicesController {
  constructor(
    private readonly services: ServiceDirectory,
    private readonly documents: NamedDocuments,
    private readonly bodies: GatewayBodyReader,
  ) {}

  @Get()
  get(@Req() request: HttpRequest, @Res() response: HttpResponse): void {
    this.documents.checkSeen('services', request);
    const { status, stableValue } = this.services.document;
    if (status.state === 'waiting') throw notLoaded('service document');
    reply(response, stableValue, { about: status });
  }

  @Put()
  replace(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return answerChange(request, response, this.documents.services(request), {
      read: async () => ({ kind: 'set', value: await this.bodies.read(request) }),
    });
  }
}
