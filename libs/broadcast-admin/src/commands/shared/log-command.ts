// `log`, which reads and follows the feed.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, InvalidArgumentError } from 'commander';
import type { AdminApi, DocumentEvent, EventsPage } from '../../contract/api.js';
import { describeDifference, describeEvent, describeUptake } from '../../contract/event-words.js';
import { hasStatus } from '../../contract/problem.js';
import { readDuration, readTime, spellTime } from '../../contract/times.js';
import { reasonLines } from '../terminal/fleet.js';
import { type OutputOptions, print, warn } from '../terminal/output.js';
import { safeLine, styled } from '../terminal/text.js';
import type { WithAdmin } from './run.js';

const POLL_MS = 500;
const PAGE = 1000;
/** How many events are shown without `--since`. */
const LATEST = 20;

interface LogFlags extends OutputOptions {
  /** ISO 8601. */
  since?: string;
  follow?: boolean;
}

function parseSince(text: string): string {
  const ms = readDuration(text);
  try {
    return ms === undefined ? readTime(text) : new Date(Math.max(Date.now() - ms, 0)).toISOString();
  } catch (error) {
    throw new InvalidArgumentError(`It is no length of time, such as 1h or 2d. ${(error as Error).message}`);
  }
}

function renderEvent(event: DocumentEvent): string {
  const { at, diff = [], isDiffCut, cause, fleet } = event;
  const details = [
    ...reasonLines(event),
    ...diff.map(describeDifference),
    isDiffCut && 'and more',
    cause,
    fleet && !fleet.converged && describeUptake(fleet),
  ].flatMap((line) => (line ? safeLine(`    ${line}`) : []));
  return [`${styled('dim', spellTime(at))}  ${safeLine(describeEvent(event))}`, ...details].join('\n');
}

/** The place before the latest few events. Nothing if there are no others. */
async function placeOfLatest(admin: AdminApi, keys?: string[]): Promise<string | undefined> {
  const { events, next } = await admin.events({ keys, newestFirst: true, limit: LATEST + 1 });
  return events.length > LATEST ? next : undefined;
}

async function log(admin: AdminApi, keys: string[] | undefined, { since, follow, json }: LogFlags): Promise<void> {
  let after = since === undefined ? await placeOfLatest(admin, keys) : undefined;
  let [count, isFirst, isAway] = [0, true, false];

  /** An incident, or a deploy of the admin, is no reason to stop following. */
  const waitOut = (error: unknown): undefined => {
    if (!follow || isFirst || ![0, 502, 503, 504].some((status) => hasStatus(error, status))) throw error;
    if (!isAway) warn(`${(error as Error).message} Trying again.`);
  };

  // A reader that has seen enough, such as `head`, closes the pipe.
  while (process.stdout.writable) {
    const page: EventsPage | undefined = await admin.events({ keys, since, after, limit: PAGE }).catch(waitOut);
    [isFirst, isAway] = [false, !page];
    if (page?.gap) warn('Warning: some events from this time are no longer kept.');
    for (const event of page?.events ?? []) print(json ? safeLine(JSON.stringify(event)) : renderEvent(event));
    count += page?.events.length ?? 0;
    after = page?.next ?? after;
    if (page?.more) continue;
    if (!follow) break;
    await sleep(POLL_MS);
  }
  if (count === 0) warn(since ? `Nothing has happened since ${spellTime(since)}.` : 'There are no events.');
}

export function addLogCommand(program: Command, withAdmin: WithAdmin): void {
  program
    .command('log')
    .description('show what has happened to the documents, whoever did it, the oldest first')
    .argument('[keys...]', "only these documents; globs such as 'tenant:*'")
    .option('--since <time>', `such as 1h, or 2027-03-01T00:00Z (default: the last ${LATEST} events)`, parseSince)
    .option('-f, --follow', 'go on printing new events, until Ctrl-C')
    .option('--json', 'print JSON, one event a line')
    .action((keys: string[], flags: LogFlags) =>
      withAdmin((admin) => log(admin, keys.length > 0 ? keys : undefined, flags)),
    );
}
