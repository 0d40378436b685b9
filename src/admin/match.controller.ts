import { Controller, HttpCode, Post, Req, ServiceUnavailableException } from '@nestjs/common';
import type { Request } from 'express';
import { z } from 'zod';
import { Refusal } from '../route-store/refusal.js';
import { RouteStore } from '../route-store/route-store.js';
import type { RouteTable } from '../routing/index.js';
import { Bodies } from './bodies.js';

export const question = z.strictObject({
  method: z.string().toUpperCase().default('GET'),
  path: z.string().startsWith('/', 'must start with /').max(16_384),
  headers: z.record(z.string(), z.union([z.string(), z.array(z.string())])).default({}),
  remoteAddress: z.union([z.ipv4(), z.ipv6()]).optional(),
});

/** Says where a request would go, and why, without sending it. */
@Controller('match')
export class MatchController {
  constructor(
    private readonly routes: RouteStore,
    private readonly bodies: Bodies,
  ) {}

  @Post()
  @HttpCode(200)
  async match(@Req() request: Request): Promise<ReturnType<RouteTable['explain']>> {
    const { data, error } = question.safeParse(await this.bodies.read(request));
    if (error) throw new Refusal('invalid', z.prettifyError(error));
    if (!this.routes.table) throw new ServiceUnavailableException('This instance has no route table yet.');
    return this.routes.table.explain(data);
  }
}
