import { Controller, HttpCode, Post, Req } from '@nestjs/common';
import { z } from 'zod';
import { describeIssues, type HttpRequest, OnlyReads, refusal } from '#admin';
import type { WrittenSettings } from '../routing/index.js';
import { GatewayBodyReader } from './body-reader.js';
import { RouteRules } from './route-rules.js';

export const fileToRead = z.strictObject({
  text: z.string(),
  format: z.enum(['yaml', 'properties']).default('yaml'),
  profile: z.string().optional(),
  variables: z.record(z.string(), z.string()).optional(),
});

export type FileToRead = z.input<typeof fileToRead>;

export interface ReadFile {
  /** As `PUT /routes` takes it. */
  table: { routes: unknown[] } & WrittenSettings;
  warnings: string[];
}

/** Reads a route file as the command line does, and stores nothing. Values may be secrets, so none is in the URL. */
@Controller('read-file')
export class RouteFileController {
  constructor(
    private readonly rules: RouteRules,
    private readonly bodies: GatewayBodyReader,
  ) {}

  @Post()
  @HttpCode(200)
  @OnlyReads()
  async read(@Req() request: HttpRequest): Promise<ReadFile> {
    const { data, error } = fileToRead.safeParse(await this.bodies.read(request));
    if (error) throw refusal(422, describeIssues(error));
    const { text, ...options } = data;
    const file = await this.bodies.parseRoutes({ bytes: new TextEncoder().encode(text), ...options });
    return { table: await this.rules.tableIn(file), warnings: file.warnings };
  }
}
