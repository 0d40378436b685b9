// What becomes of a change, or of a rollout: its progress, its report and its exit code.
import { setTimeout as sleep } from 'node:timers/promises';
import type { RolloutStatus } from 'nestjs-redis-broadcast';
import { type ChangeResult, hasEnded, isRequest, isRollout, type RevisionsApi } from '../../contract/api.js';
import { allApplied } from '../../contract/convergence.js';
import { hasStatus } from '../../contract/problem.js';
import { HIDDEN_EVERYWHERE, isHiddenEverywhere } from '../../contract/words.js';
import { effectLines, renderReport } from '../terminal/fleet.js';
import { exitWith, type OutputOptions, print } from '../terminal/output.js';
import { renderProgress, renderRollout } from '../terminal/rollout.js';
import { safeLine, styled } from '../terminal/text.js';

const POLL_MS = 250;
/** A line of progress that differs only in its counts is not printed sooner than this. */
const LEAST_BETWEEN_COUNTS_MS = 2000;
/** How long a poll that fails is repeated. The instance that is asked may be a canary that is restarting. */
const RETRYING_MS = 30_000;

/** A document, and what to call it. */
export interface NamedDocument {
  name: string;
  api: RevisionsApi;
}

/** Waits for the end of a rollout. Prints for a person and sets the exit code; JSON is for the caller to print. */
export async function reportResult(
  result: ChangeResult,
  document: NamedDocument,
  { json }: OutputOptions,
): Promise<ChangeResult> {
  const say = json ? () => undefined : print;
  if (isRequest(result)) {
    const { id } = result.request;
    say(styled('yellow', `Nothing is changed yet. Request ${id} waits for someone else to run "approve ${id}".`));
    exitWith('not converged');
    return result;
  }
  const { overrideId } = result;
  const sayId = (): void => void (overrideId && say(safeLine(`The override's id is ${overrideId}.`)));
  if (!isRollout(result)) {
    say(renderReport(result));
    sayId();
    exitWith(result.converged ? 'done' : 'not converged');
    return result;
  }
  const rollout = await follow(result.rollout, document.api, say);
  say(renderRollout(rollout, document.name));
  for (const line of effectLines(rollout.instances)) say(line);
  const isHidden = isHiddenEverywhere(rollout);
  if (isHidden) say(styled('yellow', HIDDEN_EVERYWHERE));
  if (rollout.state === 'promoted') sayId();
  const isSomeBehind = rollout.instances.length > 0 && !allApplied(rollout.instances.map(({ status }) => status));
  exitWith(rollout.state === 'aborted' ? 'failed' : isSomeBehind || isHidden ? 'not converged' : 'done');
  return { rollout, overrideId };
}

async function follow(begun: RolloutStatus, api: RevisionsApi, say: (text: string) => void): Promise<RolloutStatus> {
  let [rollout, heardAt] = [begun, performance.now()];
  let shown = { text: '', step: '', at: 0 };
  while (!hasEnded(rollout)) {
    const now = { text: renderProgress(rollout), step: `${rollout.state} ${rollout.stage}`, at: performance.now() };
    const isNews = now.step !== shown.step || (now.text !== shown.text && now.at - shown.at >= LEAST_BETWEEN_COUNTS_MS);
    if (isNews) {
      say(now.text);
      shown = now;
    }
    await sleep(POLL_MS);
    try {
      [rollout, heardAt] = [await readStatus(rollout, api), performance.now()];
    } catch (cause) {
      if (!hasStatus(cause, 401) && performance.now() - heardAt < RETRYING_MS) continue;
      throw new Error(`${(cause as Error).message} The rollout may be going on: see "rollout".`, { cause });
    }
  }
  return rollout;
}

/** If a later rollout has taken its place already, the history says how it ended. */
async function readStatus(known: RolloutStatus, api: RevisionsApi): Promise<RolloutStatus> {
  const last = await api.rollout();
  if (last.id === known.id) return last;
  const entry = (await api.revisions()).find(({ id }) => id === known.id);
  if (!entry) throw new Error('Redis no longer has the rollout.');
  return { ...known, ...entry.aborted, state: entry.aborted ? 'aborted' : 'promoted' };
}
