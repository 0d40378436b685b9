// The commands about a document's history, rollouts and instances, for any program that can say which document.
import type { Command } from 'commander';
import type { HistoryEntry, RolloutStatus } from 'nestjs-redis-broadcast';
import type { RevisionsApi } from '../../contract/api.js';
import { describeEntry } from '../../contract/words.js';
import { renderHistory, renderReport, renderRevision } from '../terminal/fleet.js';
import { exitBy, exitWith, type OutputOptions, show } from '../terminal/output.js';
import { renderRollout } from '../terminal/rollout.js';
import { safeLine } from '../terminal/text.js';
import { type ChangeFlags, nonEmpty, withChanging, withJson, withReason, withWaiting } from './options.js';
import { carryOutPlans, type Plan } from './plans.js';

/** A document, as these commands take it. */
export interface Subject<Diff = unknown> {
  api: RevisionsApi;
  /** What to call the document that a rollout is of. */
  nameIn(rollout: RolloutStatus): string;
  revision(revision: string, options: { diffOnly: boolean }): Promise<HistoryEntry & { diff?: Diff }>;
  rollback(revision: string, flags: ChangeFlags): Plan<Diff>;
  render(diff: Diff): string;
}

/** How a program's user says which document is meant. */
export interface Subjects {
  /** Adds any argument or option for that, before the command's own. */
  naming(command: Command, about: 'revisions' | 'rollout'): Command;
  use(command: Command, work: (subject: Subject) => Promise<void>): Promise<void>;
}

type Work<Flags> = (subject: Subject, flags: Flags, lastArgument: string | undefined) => Promise<void>;

function act<Flags extends OutputOptions>(command: Command, subjects: Subjects, work: Work<Flags>): void {
  command.action(() =>
    subjects.use(command, (subject) =>
      work(subject, command.opts<Flags>(), command.processedArgs.at(-1) as string | undefined),
    ),
  );
}

export function addHistoryCommand(program: Command, subjects: Subjects): Command {
  const command = withJson(subjects.naming(program.command('history'), 'revisions'))
    .description('list who changed what and when, or show the diff of one revision')
    .argument('[revision]', 'its number or id', nonEmpty);
  act<OutputOptions>(command, subjects, async (subject, flags, revision) => {
    if (revision === undefined) {
      return show(flags, { revisions: await subject.api.revisions() }, ({ revisions }) => renderHistory(revisions));
    }
    show(flags, await subject.revision(revision, { diffOnly: !flags.json }), (entry) =>
      renderRevision(entry, describeEntry(entry), entry.diff === undefined ? undefined : subject.render(entry.diff)),
    );
  });
  return command;
}

export function addRollbackCommand(program: Command, subjects: Subjects): void {
  const command = withChanging(subjects.naming(program.command('rollback'), 'revisions'))
    .description('store an earlier revision as a new one, and wait for every instance')
    .argument('<revision>', 'the number or id of the revision to go back to', nonEmpty);
  act<ChangeFlags>(command, subjects, (subject, flags, revision) =>
    carryOutPlans([subject.rollback(revision as string, flags)], flags),
  );
}

export function addRefreshCommand(program: Command, subjects: Subjects): void {
  const command = withWaiting(subjects.naming(program.command('refresh'), 'revisions'));
  command.description('tell every instance to read it from Redis again, and wait for them');
  act<ChangeFlags>(command, subjects, async ({ api }, flags) => {
    const report = await api.refresh({ timeoutMs: flags.timeout });
    show(flags, report, renderReport);
    exitBy(report);
  });
}

export function addRolloutCommands(program: Command, subjects: Subjects): void {
  const group = program.command('rollout').description('show, promote or abort the rollout of a change');

  /** A rollout may have ended the other way first, which is a failure. */
  function add(
    command: Command,
    call: (api: RevisionsApi, reason?: string) => Promise<RolloutStatus>,
    wanted?: RolloutStatus['state'],
  ): void {
    withJson(subjects.naming(command, 'rollout'));
    act<OutputOptions & { reason?: string }>(command, subjects, async (subject, flags) => {
      const rollout = await call(subject.api, flags.reason);
      show(flags, rollout, () => renderRollout(rollout, subject.nameIn(rollout)));
      if (wanted && rollout.state !== wanted) exitWith('failed');
    });
  }

  const status = group.command('status', { isDefault: true });
  add(status.description('show the rollout that is under way, or else the last'), (api) => api.rollout());
  const promote = group.command('promote').description('give the change to every instance now');
  add(withReason(promote), (api, reason) => api.promote({ reason }), 'promoted');
  const abort = group.command('abort').description('take the change back from the canaries');
  add(withReason(abort), (api, reason) => api.abort({ reason }), 'aborted');
}

/** Gives the command `instances list`, for the program to add its action. */
export function addInstanceCommands(program: Command, dismiss: (id: string) => Promise<void>): Command {
  const group = program.command('instances').description('show what each instance is running');
  const list = withJson(group.command('list', { isDefault: true })).description(
    'list the instances, the lost ones too',
  );
  withJson(group.command('dismiss'))
    .description('stop listing a lost instance, once it is known to be gone')
    .argument('<id>', "the instance's id", nonEmpty)
    .action(async (id: string, options: OutputOptions) => {
      await dismiss(id);
      show(options, { dismissed: id }, () => safeLine(`Dismissed ${id}.`));
    });
  return list;
}
