import { pipeline } from 'node:stream/promises';
import { Controller, Get, Res, ServiceUnavailableException } from '@nestjs/common';
import type { Response } from 'express';
import { prometheusContentType } from 'prom-client';
import { Public } from '#admin';
import { Metrics } from '../observability/metrics.js';
import { Traffic } from '../traffic/traffic.js';

/** What an orchestrator and Prometheus ask for. */
@Public()
@Controller()
export class MonitoringController {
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
  async scrape(@Res() response: Response): Promise<void> {
    response.setHeader('content-type', prometheusContentType);
    // A scraper that leaves is no fault, and after any other error the broken connection tells it.
    await pipeline(this.metrics.render(), response).catch(() => {});
  }
}
