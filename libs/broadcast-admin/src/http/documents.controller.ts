import { Controller, Delete, Get, Patch, Post, Put, Req, Res } from '@nestjs/common';
import type { DocumentOperations } from '../operations/document-operations.js';
import { callerOf, CallerOperations } from './access.js';
import { BodyReader } from './bodies.js';
import { answerChange } from './changing.js';
import { type HttpRequest, type HttpResponse, paramOf, reply } from './exchange.js';
import { bodyAs, NEW_OVERRIDE, UNSET } from './layer-bodies.js';
import { EVENTS_QUERY, PUT_QUERY, queryOf, READ_QUERY } from './query.js';
import { RevisionsController } from './revisions.controller.js';

/** Lists the documents and their events, and says who asks. */
@Controller()
export class ListingController {
  constructor(private readonly operations: CallerOperations) {}

  @Get('caller')
  caller(@Req() request: HttpRequest, @Res() response: HttpResponse): void {
    reply(response, callerOf(request));
  }

  @Get('documents')
  async list(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    reply(response, { documents: await this.operations.of(request).documents() });
  }

  @Get('events')
  async events(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    reply(response, await this.operations.of(request).events(queryOf(request, EVENTS_QUERY)));
  }
}

/** Reads and changes one of the listed documents. */
@Controller('documents/:key')
export class DocumentController extends RevisionsController {
  constructor(
    private readonly operations: CallerOperations,
    private readonly bodies: BodyReader,
  ) {
    super();
  }

  @Get()
  async read(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    const { as, explain } = queryOf(request, READ_QUERY);
    const document = this.documentOf(request);
    reply(response, await (as === undefined ? document.read() : document.valueOn(as, { explain })));
  }

  @Put()
  set(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return answerChange(request, response, this.documentOf(request), {
      query: PUT_QUERY,
      read: async () => ({ kind: 'set', value: await this.bodies.read(request) }),
    });
  }

  @Patch()
  patch(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return answerChange(request, response, this.documentOf(request), {
      read: async () => ({ kind: 'patch', patch: await this.bodies.read(request) }),
    });
  }

  @Delete()
  delete(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return answerChange(request, response, this.documentOf(request), { read: () => ({ kind: 'delete' }) });
  }

  @Post('unset')
  unset(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return answerChange(request, response, this.documentOf(request), {
      read: async () => ({ kind: 'unset', ...bodyAs(UNSET, await this.bodies.read(request)) }),
    });
  }

  @Get('overrides')
  async overrides(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    // One may end while the revision stays, so they have no ETag.
    reply(response, await this.documentOf(request).overrides(), { about: {} });
  }

  @Post('overrides')
  override(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return answerChange(request, response, this.documentOf(request), {
      read: async () => ({ kind: 'override', override: bodyAs(NEW_OVERRIDE, await this.bodies.read(request)) }),
    });
  }

  @Delete('overrides/:id')
  removeOverride(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return answerChange(request, response, this.documentOf(request), {
      read: () => ({ kind: 'removeOverride', id: paramOf(request, 'id') }),
    });
  }

  @Get('description')
  async describe(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    reply(response, await this.documentOf(request).describe());
  }

  @Get('standing')
  async standing(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    // It changes while the revision stays, so it has no ETag.
    reply(response, await this.documentOf(request).standing(), { about: {} });
  }

  protected documentOf(request: HttpRequest): DocumentOperations {
    return this.operations.of(request).document(paramOf(request, 'key'));
  }

  protected rolloutsOf(request: HttpRequest): DocumentOperations {
    return this.documentOf(request);
  }
}
