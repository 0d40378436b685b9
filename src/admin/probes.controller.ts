import { Controller, Get, Header, ServiceUnavailableException } from '@nestjs/common';
import { prometheusContentType } from 'prom-client';
import { Metrics } from '../observability/metrics.js';
import { Traffic } from '../traffic.js';
import { openApiDocument } from './openapi.js';
import { Public } from './token.guard.js';

/** What an orchestrator, Prometheus and API tools ask for. */
@Public()
@Controller()
export class ProbesController {
  private description?: object;

  constructor(
    private readonly traffic: Traffic,
    private readonly metrics: Metrics,
  ) {}

  @Get('health/live')
  live(): { status: 'up' } {
    return { status: 'up' };
  }

  @Get('health/ready')
  ready(): { status: 'up' } {
    if (!this.traffic.ready)
      throw new ServiceUnavailableException('There is no route table yet, or shutdown has begun.');
    return { status: 'up' };
  }

  @Get('openapi.json')
  describe(): object {
    return (this.description ??= openApiDocument());
  }

  @Get('metrics')
  @Header('content-type', prometheusContentType)
  scrape(): Promise<string> {
    return this.metrics.registry.metrics();
  }
}
