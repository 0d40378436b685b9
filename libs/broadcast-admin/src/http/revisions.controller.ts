import { Get, Post, Req, Res } from '@nestjs/common';
import * as z from 'zod';
import type { RevisionOptions, RevisionsApi } from '../contract/api.js';
import { answerChange, type Changeable } from './changing.js';
import { type HttpRequest, type HttpResponse, paramOf, reply, statusOf } from './exchange.js';
import { queryOf, REVISION_QUERY, STEER_QUERY, WAIT_QUERY } from './query.js';

export interface Revised extends Changeable, Pick<RevisionsApi, 'revisions' | 'refresh'> {
  revision(revision: string, options: RevisionOptions): Promise<object>;
}

export type Steered = Pick<RevisionsApi, 'rollout' | 'promote' | 'abort'>;

/** The history and the rollouts of a document. A subclass says where they are, and which document a request means. */
export abstract class RevisionsController {
  /** What a call about a rollout may have in its query, to say whose. */
  protected readonly rolloutQuery: z.ZodRawShape = {};

  protected abstract documentOf(request: HttpRequest): Revised;

  protected abstract rolloutsOf(request: HttpRequest, query: object): Steered;

  @Post('refresh')
  async refresh(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    const report = await this.documentOf(request).refresh(queryOf(request, WAIT_QUERY));
    reply(response, report, { status: statusOf(report) });
  }

  @Get('revisions')
  async revisions(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    reply(response, { revisions: await this.documentOf(request).revisions() });
  }

  @Get('revisions/:revision')
  async revision(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    const options = queryOf(request, REVISION_QUERY);
    reply(response, await this.documentOf(request).revision(paramOf(request, 'revision'), options));
  }

  @Post('revisions/:revision/rollback')
  rollback(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return answerChange(request, response, this.documentOf(request), {
      read: () => ({ kind: 'rollback', revision: paramOf(request, 'revision') }),
    });
  }

  @Get('rollout')
  rollout(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return this.steer(request, response, z.strictObject({}), (rollouts) => rollouts.rollout());
  }

  @Post('rollout/promote')
  promote(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return this.steer(request, response, STEER_QUERY, (rollouts, query) => rollouts.promote(query));
  }

  @Post('rollout/abort')
  abort(@Req() request: HttpRequest, @Res() response: HttpResponse): Promise<void> {
    return this.steer(request, response, STEER_QUERY, (rollouts, query) => rollouts.abort(query));
  }

  private async steer(
    request: HttpRequest,
    response: HttpResponse,
    schema: z.ZodObject,
    act: (rollouts: Steered, query: object) => Promise<object>,
  ): Promise<void> {
    const query = queryOf(request, schema.extend(this.rolloutQuery));
    reply(response, await act(this.rolloutsOf(request, query), query));
  }
}
