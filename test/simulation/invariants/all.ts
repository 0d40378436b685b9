import type { History } from '../history.js';
import * as errors from './errors.js';
import * as events from './events.js';
import * as holders from './holders.js';
import * as idle from './idle.js';
import type { Invariant } from './invariant.js';
import * as refusals from './refusals.js';
import * as reports from './reports.js';
import * as rollouts from './rollouts.js';
import * as secrets from './secrets.js';
import * as writes from './writes.js';

export const INVARIANTS: Record<string, Invariant> = {
  ...refusals,
  ...writes,
  ...reports,
  ...holders,
  ...rollouts,
  ...events,
  ...secrets,
  ...idle,
  ...errors,
};

export interface Violation {
  invariant: string;
  at: number;
  text: string;
}

/** Every violation, the earliest first, and how many cases each invariant has judged. */
export function judgeHistory(history: History, invariants: Record<string, Invariant>) {
  const violations: Violation[] = [];
  const cases: Record<string, number> = {};
  for (const [invariant, check] of Object.entries(invariants)) {
    cases[invariant] = 0;
    check(history, (holds, at, wrong) => {
      cases[invariant]++;
      if (!holds) violations.push({ invariant, at, text: wrong() });
    });
  }
  return { violations: violations.sort((a, b) => a.at - b.at), cases };
}
