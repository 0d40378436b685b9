import { Controller, HttpCode, Post, Req } from '@nestjs/common';
import type { Request } from 'express';
import { z } from 'zod';
import { describeIssues, OnlyReads, refusal } from '#admin';
import type { Explanation } from '../proxy/index.js';
import { RouteStore } from '../route-store/route-store.js';
import { Traffic } from '../traffic/traffic.js';
import { GatewayBodyReader } from './body-reader.js';
import { NamedDocuments } from './named-documents.js';
import { notLoaded } from './not-loaded.js';

export const matchRequest = z.strictObject({
  method: z.string().toUpperCase().default('GET'),
  path: z.string().startsWith('/', 'must start with /').max(16_384),
  headers: z.record(z.string(), z.union([z.string(), z.array(z.string())])).default({}),
  remoteAddress: z.union([z.ipv4(), z.ipv6()], 'must be an IP address').optional(),
});

/** Says where a request would go, and why, without sending it. */
@Controller('match')
export class MatchController {
  constructor(
    private readonly routes: RouteStore,
    private readonly traffic: Traffic,
    private readonly bodies: GatewayBodyReader,
    private readonly documents: NamedDocuments,
  ) {}

  @Post()
  @HttpCode(200)
  @OnlyReads()
  async match(@Req() request: Request): Promise<Explanation> {
    this.documents.checkSeen('routes', request);
    const { data, error } = matchRequest.safeParse(await this.bodies.read(request));
    if (error) throw refusal(422, describeIssues(error));
    if (!this.routes.table) throw notLoaded('route table');
    return this.traffic.explain(data);
  }
}
