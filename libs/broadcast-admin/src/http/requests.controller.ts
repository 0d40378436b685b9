import { Controller, Get, Post, Req, Res } from '@nestjs/common';
import { CallerOperations } from './access.js';
import { type HttpRequest, type HttpResponse, paramOf, reply, statusOf } from './exchange.js';
import { APPROVE_QUERY, queryOf, REJECT_QUERY, REQUESTS_QUERY } from './query.js';

/** Lists and decides the changes that wait for approval. */
@Controller('requests')
export class RequestsController {
  constructor(private readonly operations: CallerOperations) {}

  @Get()
  async list(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    reply(response, { requests: await this.operations.of(request).requests.list(queryOf(request, REQUESTS_QUERY)) });
  }

  @Get(':id')
  async read(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    reply(response, await this.operations.of(request).requests.get(paramOf(request, 'id')));
  }

  @Post(':id/approve')
  async approve(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    const [id, { dryRun, ...options }] = [paramOf(request, 'id'), queryOf(request, APPROVE_QUERY)];
    const { requests } = this.operations.of(request);
    if (dryRun) return reply(response, await requests.preview(id, options));
    const result = await requests.approve(id, options);
    reply(response, result, { status: statusOf(result) });
  }

  @Post(':id/reject')
  async reject(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    const options = queryOf(request, REJECT_QUERY);
    reply(response, await this.operations.of(request).requests.reject(paramOf(request, 'id'), options));
  }
}
