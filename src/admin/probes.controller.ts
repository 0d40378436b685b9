import { Controller, Get, Header, ServiceUnavailableException } from '@nestjs/common';
import { prometheusContentType } from 'prom-client';
import { Metrics } from '../observability/metrics.js';
import { Traffic } from '../traffic.js';
import { Public } from './token.guard.js';

/** What an orchestrator and Prometheus ask for. */
@Public()
@Controller()
export class ProbesController {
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

  @Get('metrics')
  @Header('content-type', prometheusContentType)
  scrape(): Promise<string> {
    return this.metrics.registry.metrics();
  }
}
