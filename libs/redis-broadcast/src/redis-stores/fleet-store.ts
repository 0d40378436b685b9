import { randomId } from '../common/random-id.js';
import { type CommandConnection } from '../redis/command-connection.js';
import { sideKey } from '../settings/keys.js';
import type { Timing } from '../settings/options.js';
import { type Settings } from '../settings/settings.js';
import {
  type BeatReply,
  type FleetStore,
  lateMsOf,
  type Loss,
  type Member,
  type RosterEvent,
  type SignOfLife,
} from '../stores/fleet-store.js';
import { BEAT, DISMISS, KEEP_ANSWER, LEAVE, PUBLISH_AT, RESTORE_LOST, RUNNING } from './fleet-scripts.js';

const KEY_NAMES = ['version', 'deadlines', 'members', 'documents', 'lost', 'left', 'changes', 'since', 'arrivals'];
const ANSWER_KEPT_MS = 60_000;
/** The lost whose time is up are looked for this many times within `lostMs`. */
const SWEEPS = 100;
/** Only an eviction takes a member's record and leaves no other trace. Every second heartbeat looks for that. */
const RECORD_TRUST_HEARTBEATS = 1.5;

export class RedisFleetStore implements FleetStore {
  private readonly keys: string[];
  private sweptAt = -Infinity;
  private recordCheckedAt = -Infinity;

  constructor(
    private readonly settings: Settings,
    private readonly connection: CommandConnection,
  ) {
    this.keys = KEY_NAMES.map((name) => settings.channelKey(`fleet:${name}`));
  }

  async beat(known: string, sign?: SignOfLife): Promise<BeatReply> {
    const { processId, timing } = this.settings;
    const { presenceMs, lostMs } = timing;
    const isSweepDue = performance.now() - this.sweptAt > lostMs / SWEEPS;
    if (isSweepDue) this.sweptAt = performance.now();
    const own = sign ? [processId, sign.member ? recordOf(sign.member, timing) : '', sign.documents ?? ''] : [];
    const args = [randomId(), known, presenceMs, lostMs, lateMsOf(timing), Number(isSweepDue), ...own];
    if (sign && performance.now() - this.recordCheckedAt > RECORD_TRUST_HEARTBEATS * timing.heartbeatMs) {
      this.recordCheckedAt = performance.now();
      args.push(1);
    }
    const reply = await this.connection.run(BEAT, this.keys, args);
    const [version, ageMs, createdAt, wasUnlisted, late, steps, members = [], lost = [], left = []] = reply;
    const changes = steps?.flatMap(eventsOf) ?? { members: members.map(memberOf), lost: lost.map(memberOf), left };
    return { version, changes, late, ageMs, createdAt, wasUnlisted: wasUnlisted === 1 };
  }

  async setDocuments(documents: string): Promise<void> {
    const { settings, connection } = this;
    await connection.send((client) =>
      client.hset(settings.channelKey('fleet:documents'), settings.processId, documents),
    );
  }

  async leave(): Promise<void> {
    const { processId, timing } = this.settings;
    await this.connection.run(LEAVE, this.keys, [randomId(), processId, 2 * timing.presenceMs]);
  }

  async dismiss(processIds: string[]): Promise<void> {
    await this.connection.run(DISMISS, this.keys, [randomId(), ...processIds]);
  }

  async restoreLost(losses: Loss[]): Promise<void> {
    const args = losses.flatMap(({ member, leftMs }) => [recordOf(member, this.settings.timing), Math.ceil(leftMs)]);
    await this.connection.run(RESTORE_LOST, this.keys, [randomId(), ...args]);
  }

  documents(): Promise<Record<string, string>> {
    return this.connection.send((client) => client.hgetall(this.settings.channelKey('fleet:documents')));
  }

  runningOn(channel: string, processIds: string[]): Promise<string[]> {
    return this.connection.run(RUNNING, [sideKey(this.settings.prefix, channel, 'fleet:deadlines')], processIds);
  }

  async publishAt(version: string, channel: string, text: string): Promise<boolean> {
    return (await this.connection.run(PUBLISH_AT, this.keys.slice(0, 1), [version, channel, text])) !== null;
  }

  async answer(channel: string, text: string, subject?: string): Promise<void> {
    // Not in the script: where channels are sharded, a script may publish only in its own slot.
    const publish = (): Promise<number> => this.connection.send((client) => client.publish(channel, text));
    await (subject === undefined ? publish() : Promise.all([this.keepAnswer(subject, text), publish()]));
  }

  keptAnswers(subject: string): Promise<string[]> {
    return this.connection.send((client) => client.hvals(this.answersKey(subject)));
  }

  private keepAnswer(subject: string, text: string): Promise<unknown> {
    const { settings } = this;
    const keptMs = Math.min(ANSWER_KEPT_MS, settings.timing.dedupeMs);
    const keys = [this.answersKey(subject), settings.channelKey('answered')];
    return this.connection.run(KEEP_ANSWER, keys, [settings.processId, text, keptMs, settings.retention.bytes / 2]);
  }

  private answersKey(subject: string): string {
    return this.settings.channelKey(`answers:${subject}`);
  }
}

/** The scripts find the address between `app` and `handlers`, and the numbers at the end, so the order is fixed. */
function recordOf({ processId, app, id, handlers, format, serial }: Member, timing: Timing): string {
  const times = { presenceMs: timing.presenceMs, lateMs: lateMsOf(timing) };
  return JSON.stringify({ processId, app, id, handlers, format, serial, ...times });
}

const memberOf = (record: string): Member => JSON.parse(record) as Member;

/** A step is the version that it leads to, then an event on each line. */
function eventsOf(step: string): RosterEvent[] {
  const [, ...lines] = step.split('\n');
  return lines.map((line) => {
    const space = line.indexOf(' ');
    const [kind, subject] = [line.slice(0, space) as RosterEvent['kind'], line.slice(space + 1)];
    return kind === 'listed' || kind === 'lost' ? { kind, member: memberOf(subject) } : { kind, processId: subject };
  });
}
