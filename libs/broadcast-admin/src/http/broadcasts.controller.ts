import { Controller, Post, Req, Res } from '@nestjs/common';
import { CallerOperations } from './access.js';
import { BodyReader, hasBody } from './bodies.js';
import { type HttpRequest, type HttpResponse, paramOf, reply, statusOf } from './exchange.js';
import { BROADCAST_QUERY, queryOf } from './query.js';

/** Sends the listed broadcasts. */
@Controller('broadcasts')
export class BroadcastsController {
  constructor(
    private readonly operations: CallerOperations,
    private readonly bodies: BodyReader,
  ) {}

  @Post(':name')
  async publish(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    const options = queryOf(request, BROADCAST_QUERY);
    const payload = hasBody(request) ? await this.bodies.read(request) : {};
    const report = await this.operations.of(request).publish(paramOf(request, 'name'), payload, options);
    reply(response, report, { status: statusOf(report) });
  }
}
