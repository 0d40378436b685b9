// The commands about the changes that wait for approval.
import type { Command } from 'commander';
import type { ChangeRequest } from '../../contract/api.js';
import { spellDuration, spellTime } from '../../contract/times.js';
import type { Difference } from '../../contract/values/diff.js';
import { counted } from '../../contract/words.js';
import { renderDifferences } from '../terminal/diff.js';
import { reasonLines } from '../terminal/fleet.js';
import { type OutputOptions, print, show } from '../terminal/output.js';
import { paragraphs, safeLine, styled } from '../terminal/text.js';
import { type ChangeFlags, nonEmpty, withJson, withReason, withWaiting } from './options.js';
import { carryOutPlans, type Plan } from './plans.js';
import type { WithAdmin } from './run.js';

const VERBS: Record<ChangeRequest['kind'], string> = {
  set: 'change',
  unset: 'unset fields of',
  rollback: 'roll back',
  delete: 'delete',
  override: 'override',
  removeOverride: 'remove an override of',
};

/** As the flags that ask for them. */
function spellOptions({ bakeMs, minSamples, ...others }: ChangeRequest['options']): string {
  const bake = bakeMs === undefined ? undefined : spellDuration(bakeMs);
  const flags = { ...others, apply: undefined, bake, 'min-samples': minSamples };
  return Object.entries(flags)
    .filter(([, value]) => value !== undefined && value !== false)
    .map(([name, value]) => (value === true ? `--${name}` : `--${name} ${String(value)}`))
    .join(' ');
}

function headingOf(request: ChangeRequest): string {
  const { id, kind, key, by, at, decision } = request;
  const options = spellOptions(request.options);
  return [
    styled('bold', `Request ${id} to ${VERBS[kind]} ${key}, by ${by}, ${spellTime(at)}`),
    ...reasonLines(request),
    ...(options ? [styled('yellow', `With ${options}`)] : []),
    ...(decision ? [safeLine(`${decision.by} has ${decision.outcome} it.`), ...reasonLines(decision)] : []),
  ].join('\n');
}

function renderRequest(request: ChangeRequest): string {
  const warnings = request.warnings.map((warning) => styled('yellow', `Warning: ${warning}`));
  return [headingOf(request), renderDifferences(request.diff), ...warnings].join('\n');
}

const renderRequests = ({ requests }: { requests: ChangeRequest[] }): string =>
  paragraphs(...requests.map((request) => [renderRequest(request)]), [
    `${counted(requests.length, 'request')} to approve or reject.`,
  ]);

export function addRequestCommands(program: Command, withAdmin: WithAdmin): void {
  const withId = (command: Command): Command => withReason(command).argument('<id>', "the request's id", nonEmpty);

  withJson(program.command('requests'))
    .description('show the changes that wait for approval, or one request, decided or not')
    .argument('[id]', "the request's id", nonEmpty)
    .option('--key <key>', "only this document's", nonEmpty)
    .action((id: string | undefined, flags: OutputOptions & { key?: string }) =>
      withAdmin(async ({ requests }) => {
        if (id !== undefined) return show(flags, await requests.get(id), renderRequest);
        show(flags, { requests: await requests.list({ key: flags.key }) }, renderRequests);
      }),
    );

  withId(withWaiting(program.command('approve')))
    .description("make the change that someone else's request shows, and wait for every holder")
    .option('--dry-run', 'check it again and print the diff, and change nothing')
    .action((id: string, flags: ChangeFlags) =>
      withAdmin(async (admin) => {
        const request = await admin.requests.get(id);
        const { key } = request;
        const plan: Plan<Difference[]> = {
          ...{ key, name: key, api: admin.document(key) },
          preview: ({ timeoutMs }) => admin.requests.preview(id, { timeoutMs }),
          change: ({ timeoutMs, reason }) => admin.requests.approve(id, { timeoutMs, reason }),
          render: renderDifferences,
        };
        if (!flags.json) print(headingOf(request));
        await carryOutPlans([plan], flags);
      }),
    );

  withId(withJson(program.command('reject')))
    .description('turn a request down, or withdraw your own')
    .action((id: string, { reason, ...flags }: ChangeFlags) =>
      withAdmin(async ({ requests }) =>
        show(flags, await requests.reject(id, { reason }), () => safeLine(`Request ${id} is rejected.`)),
      ),
    );
}
