import { Controller, Get, Req, Res } from '@nestjs/common';
import { matcherOf } from '../operations/globs.js';
import { Webhooks } from '../webhooks/webhooks.js';
import { callerOf } from './access.js';
import { type HttpRequest, type HttpResponse, reply } from './exchange.js';

/** Shows the deliveries that are failing. No call adds an address. */
@Controller('webhooks')
export class WebhooksController {
  constructor(private readonly webhooks: Webhooks) {}

  @Get()
  async list(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    reply(response, { webhooks: await this.webhooks.list(matcherOf(callerOf(request).documents ?? ['*'])) });
  }
}
