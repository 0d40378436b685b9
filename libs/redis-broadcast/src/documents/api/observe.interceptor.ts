import type { ServerResponse } from 'node:http';
import { type CallHandler, type ExecutionContext, Injectable, type NestInterceptor, type Type } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { finalize, type Observable, tap } from 'rxjs';
import { resultOf } from '../rollout/requests.js';
import { getDocumentToken } from './decorators.js';
import type { DocumentName } from './define-document.js';
import { HeldDocument } from './held-document.js';

/**
 * An interceptor that tells the rollouts of a `forFeature` document how each call went: outside HTTP, where a failure is a
 * thrown error, and over HTTP if the document has `observe: false`.
 */
export function ObserveInterceptor(name: DocumentName): Type<NestInterceptor> {
  const token = getDocumentToken(name);

  @Injectable()
  class Observer implements NestInterceptor {
    private document?: HeldDocument;

    constructor(private readonly modules: ModuleRef) {}

    intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
      const document = (this.document ??= this.modules.get<HeldDocument>(token, { strict: false }));
      if (context.getType() !== 'http') {
        const work = document.track();
        return next.handle().pipe(
          tap({ error: () => work.end('error') }),
          finalize(() => work.end('ok')),
        );
      }
      if (HeldDocument.hasRequests(document)) return next.handle();
      // The status is known only after the exception filters have run. Fastify wraps Node's response.
      const reply = context.switchToHttp().getResponse<ServerResponse & { raw?: ServerResponse }>();
      const response = reply.raw ?? reply;
      const work = document.track();
      response.once('close', () => work.end(resultOf(response)));
      return next.handle();
    }
  }
  return Observer;
}
