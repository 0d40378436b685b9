import { unescape } from 'node:querystring';
import { BadRequestException, createParamDecorator, type ExecutionContext } from '@nestjs/common';
import type { Request, Response } from 'express';
import type { DocumentReport, WriteOptions } from 'nestjs-redis-broadcast';
import { z } from 'zod';
import { messageOf } from '../routing/index.js';
import { inGatewayTerms } from '../settings/broadcast-options.js';

// Strict, so that a misspelt `dryRun` cannot make a real change.
const query = z.strictObject({
  timeoutMs: z
    .string()
    .regex(/^\d+$/, 'expected milliseconds')
    .transform(Number)
    .pipe(z.number().max(600_000))
    .optional(),
  dryRun: z.stringbool().default(false),
});

export type ChangeOptions = WriteOptions & { dryRun: boolean };

/** What the query and the headers say about a change: `timeoutMs`, `dryRun`, `If-Match` and `X-Changed-By`. */
export const Options = createParamDecorator((_: unknown, context: ExecutionContext): ChangeOptions => {
  const request = context.switchToHttp().getRequest<Request>();
  const { data, error } = query.safeParse(request.query);
  if (error) throw new BadRequestException(`Invalid query: ${messageOf(error)}`);
  // Passed over, "create only" would overwrite.
  if (request.get('if-none-match')) throw new BadRequestException('A change cannot take If-None-Match. Use If-Match.');
  const name = unescape(request.get('x-changed-by') || 'admin').replace(/\p{Cc}/gu, ' ');
  const ifMatch = request.get('if-match')?.trim();
  return {
    ...data,
    by: `${[...name].slice(0, 100).join('')} (${request.socket.remoteAddress})`,
    ifRevisionId: ifMatch === '*' ? undefined : ifMatch?.replace(/^(?:W\/)?"(.*)"$/, '$1'),
  };
});

export const setEtag = (response: Response, { revisionId }: { revisionId: string }): Response =>
  response.set({ etag: `"${revisionId}"`, 'cache-control': 'no-store' });

/** 200 if every instance has applied the change, else 202: it is stored, and the rest will follow. */
export function reported(response: Response, report: DocumentReport): DocumentReport {
  setEtag(response, report).status(report.converged ? 200 : 202);
  const instances = report.instances.map((instance) => ({ ...instance, errors: instance.errors?.map(inGatewayTerms) }));
  return { ...report, instances };
}

export function refuseDryRun({ dryRun }: ChangeOptions): void {
  if (dryRun) throw new BadRequestException('This call has no dry run. Leave out dryRun to make it for real.');
}
