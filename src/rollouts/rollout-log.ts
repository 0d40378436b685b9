import { Injectable } from '@nestjs/common';
import type { Rollout } from 'nestjs-redis-broadcast';
import { distinctUntilChanged } from 'rxjs';
import { EventLog } from '../logging/event-log.js';
import type { DocumentName, GatewayRollout } from './document-names.js';

/** Logs each step of the rollouts that this instance begins. */
@Injectable()
export class RolloutLog {
  constructor(private readonly log: EventLog) {}

  watch(name: DocumentName, rollout: Rollout): void {
    rollout.status$
      .pipe(distinctUntilChanged((a, b) => a.state === b.state && a.stage === b.stage))
      .subscribe((status) => this.note({ ...status, document: name }));
  }

  private note(status: GatewayRollout): void {
    const { id: rollout, document, state, stage, by, summary: change, canaries, samples, instances } = status;
    // The reason quotes the instances' errors, and those may quote a secret in a route.
    const failed = instances
      .filter(({ status: result, errors }) => result !== 'silent' && errors?.length)
      .map(({ id }) => id);
    const reason =
      status.reason && failed.length > 0 ? `It failed on ${failed.join(', ')}. GET /rollout says why.` : status.reason;
    const fields = { rollout, document, stage, by, change, canaries, samples, reason };
    this.log[state === 'aborted' ? 'warn' : 'info'](fields, `Rollout ${state}`);
  }
}
