// The one way of a command that changes something: check it, print its diff, and then store exactly that.
import type { ChangeOptions, ChangeResult, Preview } from '../../contract/api.js';
import { AdminError } from '../../contract/problem.js';
import { describeCheck } from '../../contract/words.js';
import { hasFailed, print, warn, warnOf } from '../terminal/output.js';
import { json, safeLine, styled } from '../terminal/text.js';
import { mapInBatches } from './batches.js';
import { type ChangeFlags, changeOptionsOf } from './options.js';
import { type NamedDocument, reportResult } from './outcome.js';

/** A change to one document. Its diff may have any form. */
export interface Plan<Diff = unknown> extends NamedDocument {
  /** For the JSON that is printed. */
  key?: string;
  preview(options: ChangeOptions): Promise<Omit<Preview, 'diff'> & { diff: Diff }>;
  change(options: ChangeOptions): Promise<ChangeResult>;
  render(diff: Diff): string;
}

/** Heads what is printed about one of a folder's documents. */
export const printHeading = (name: string, isFirst: boolean): void =>
  print(`${isFirst ? '' : '\n'}${styled('bold', name)}`);

/** Gives one answer, or for a folder the list of them. */
export const printJson = (answers: object[], isFolder: boolean): void =>
  print(json(isFolder ? { documents: answers } : answers[0]));

/** Has every change checked before it makes the first, and makes each only to the revision that its diff was of. */
export async function carryOutPlans(plans: Plan[], flags: ChangeFlags, isFolder = false): Promise<void> {
  const options = changeOptionsOf(flags);
  const naming = (plan: Plan) => (error: unknown) => {
    if (!isFolder || !(error instanceof AdminError)) throw error;
    throw new AdminError({ ...error.problem, detail: `${plan.name}: ${error.message}` });
  };
  const checked = await mapInBatches(plans, async (plan) => ({
    plan,
    preview: await plan.preview(options).catch(naming(plan)),
  }));

  const answers: object[] = [];
  const warnOfRest = (from: number): void => {
    const rest = plans.slice(from).map(({ name }) => name);
    if (rest.length > 0) warn(`Left as they were: ${rest.join(', ')}.`);
  };
  for (const [at, { plan, preview }] of checked.entries()) {
    const { diff, warnings, instances, needsApproval, revisionId: ifRevisionId } = preview;
    const ending = [describeCheck(instances), needsApproval && 'It would need approval.', 'Nothing was changed.']
      .filter(Boolean)
      .join(' ');
    if (!flags.json && isFolder) printHeading(plan.name, at === 0);
    if (!flags.json) print(`${plan.render(diff)}\n${flags.dryRun ? `\n${safeLine(ending)}` : ''}`);
    warnOf(warnings);
    if (flags.dryRun) {
      answers.push({ key: plan.key, ...preview });
      continue;
    }
    const result = await plan.change({ ...options, ifRevisionId }).catch((error: unknown) => {
      warnOfRest(at + 1);
      return naming(plan)(error);
    });
    answers.push({ key: plan.key, ...(await reportResult(result, plan, flags)), diff });
    if (!hasFailed()) continue;
    warnOfRest(at + 1);
    break;
  }
  if (flags.json) printJson(answers, isFolder);
}
