import { Controller, Delete, Get, Req, Res } from '@nestjs/common';
import type { Operations } from '../operations/operations.js';
import { CallerOperations } from './access.js';
import { type HttpRequest, type HttpResponse, paramOf, reply } from './exchange.js';

/** Lists the instances, and dismisses those that are lost. */
@Controller('instances')
export class InstancesController {
  constructor(private readonly operations: CallerOperations) {}

  @Get()
  async list(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    reply(response, { instances: await this.instances(this.operations.of(request)) });
  }

  @Delete(':id')
  async dismiss(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    const id = paramOf(request, 'id');
    await this.operations.of(request).dismiss(id);
    reply(response, { dismissed: id });
  }

  protected instances(operations: Operations): Promise<object[]> {
    return operations.instances();
  }
}
