import { Controller, Get, Req, Res } from '@nestjs/common';
import { Webhooks } from '../webhooks/webhooks.js';
import { CallerOperations } from './access.js';
import { type HttpRequest, type HttpResponse, reply } from './exchange.js';

/** Shows the deliveries that are failing. No call adds an address. */
@Controller('webhooks')
export class WebhooksController {
  constructor(
    private readonly webhooks: Webhooks,
    private readonly operations: CallerOperations,
  ) {}

  @Get()
  async list(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    reply(response, { webhooks: await this.webhooks.list(this.operations.of(request).listsDocument) });
  }
}
