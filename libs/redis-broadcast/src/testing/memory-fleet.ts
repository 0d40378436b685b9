import { randomId } from '../common/random-id.js';
import type { Settings } from '../settings/settings.js';
import {
  type BeatReply,
  type FleetStore,
  lateMsOf,
  type Loss,
  type Member,
  type RosterEvent,
  type SignOfLife,
} from '../stores/fleet-store.js';
import type { MemorySubscriptions } from './memory-pubsub.js';

const STEPS_KEPT = 4096;

interface Listing {
  /** Nothing until the process has described itself. */
  member?: Member;
  heardAt: number;
  lateAt: number;
  deadline: number;
}

const addressOf = ({ app, id }: Member): string => `${app}:${id}`;

/** The fleet of one channel. Its maps are by process id, unless they say otherwise. */
export class StoredFleet {
  version = randomId();
  readonly since = Date.now();
  readonly listings = new Map<string, Listing>();
  readonly documents = new Map<string, string>();
  readonly lost = new Map<string, { member: Member; until: number }>();
  /** Until when each goodbye is kept. */
  readonly left = new Map<string, number>();
  /** When a process last came under each address. */
  readonly arrivals = new Map<string, number>();
  /** By subject. */
  readonly answers = new Map<string, Map<string, string>>();
  /** What led from each past version to the next. */
  private readonly steps = new Map<string, { next: string; events: RosterEvent[] }>();

  record(events: RosterEvent[]): void {
    if (events.length === 0) return;
    if (this.steps.size >= STEPS_KEPT) this.steps.clear();
    const next = randomId();
    this.steps.set(this.version, { next, events });
    this.version = next;
  }

  changesSince(version: string): BeatReply['changes'] {
    const events: RosterEvent[] = [];
    for (let step; (step = this.steps.get(version)); version = step.next) events.push(...step.events);
    if (version === this.version) return events;
    return {
      members: [...this.listings.values()].flatMap(({ member }) => member ?? []),
      lost: [...this.lost.values()].map(({ member }) => member),
      left: [...this.left].flatMap(([processId, until]) => (until > Date.now() ? processId : [])),
    };
  }

  /** Takes some processes off the list of the lost. */
  forget(isMeant: (member: Member, until: number) => boolean): RosterEvent[] {
    return [...this.lost].flatMap(([processId, { member, until }]) => {
      if (!isMeant(member, until)) return [];
      this.lost.delete(processId);
      if (!this.listings.has(processId)) this.documents.delete(processId);
      return { kind: 'forgotten', processId };
    });
  }
}

/** Presence and answers in memory. */
export class MemoryFleetStore implements FleetStore {
  constructor(
    private readonly settings: Settings,
    private readonly subscriptions: MemorySubscriptions,
    private readonly fleets: Map<string, StoredFleet>,
  ) {}

  beat(known: string, sign?: SignOfLife): Promise<BeatReply> {
    const { fleet } = this;
    const now = Date.now();
    const wasUnlisted = sign !== undefined && !fleet.listings.get(this.settings.processId)?.member;
    fleet.record([...(sign ? this.list(sign) : []), ...this.dropSilent(), ...fleet.forget((_, until) => until <= now)]);
    const late = [...fleet.listings].flatMap(([processId, { lateAt }]) => (lateAt <= now ? processId : []));
    const changes = fleet.changesSince(known);
    const { version, since } = fleet;
    return Promise.resolve({ version, changes, late, ageMs: now - since, createdAt: since, wasUnlisted });
  }

  setDocuments(documents: string): Promise<void> {
    return Promise.resolve(void this.fleet.documents.set(this.settings.processId, documents));
  }

  leave(): Promise<void> {
    const { fleet } = this;
    const { processId, timing } = this.settings;
    fleet.listings.delete(processId);
    fleet.documents.delete(processId);
    fleet.left.set(processId, Date.now() + 2 * timing.presenceMs);
    fleet.record([...fleet.forget((member) => member.processId === processId), { kind: 'left', processId }]);
    return Promise.resolve();
  }

  dismiss(processIds: string[]): Promise<void> {
    this.fleet.forget(({ processId }) => processIds.includes(processId));
    // One that vanished with a wiped listing is lost only in the members' own memory.
    this.fleet.record(processIds.map((processId) => ({ kind: 'forgotten', processId })));
    return Promise.resolve();
  }

  restoreLost(losses: Loss[]): Promise<void> {
    const { fleet } = this;
    const events = losses.map(({ member, leftMs }): RosterEvent => {
      const { processId } = member;
      if (fleet.lost.has(processId)) return { kind: 'lost', member };
      if (fleet.arrivals.has(addressOf(member))) return { kind: 'forgotten', processId };
      fleet.lost.set(processId, { member, until: Date.now() + leftMs });
      return { kind: 'lost', member };
    });
    return Promise.resolve(fleet.record(events));
  }

  documents(): Promise<Record<string, string>> {
    return Promise.resolve(Object.fromEntries(this.fleet.documents));
  }

  runningOn(channel: string, processIds: string[]): Promise<string[]> {
    const listings = this.fleets.get(channel)?.listings;
    return Promise.resolve(processIds.filter((processId) => (listings?.get(processId)?.deadline ?? 0) > Date.now()));
  }

  async publishAt(version: string, channel: string, text: string): Promise<boolean> {
    const isCurrent = await Promise.resolve(version === this.fleet.version);
    if (isCurrent) this.subscriptions.deliver(channel, Buffer.from(text));
    return isCurrent;
  }

  answer(channel: string, text: string, subject?: string): Promise<void> {
    if (subject !== undefined) {
      const { answers } = this.fleet;
      answers.set(subject, new Map(answers.get(subject)).set(this.settings.processId, text));
    }
    this.subscriptions.deliver(channel, Buffer.from(text));
    return Promise.resolve();
  }

  keptAnswers(subject: string): Promise<string[]> {
    return Promise.resolve([...(this.fleet.answers.get(subject)?.values() ?? [])]);
  }

  private get fleet(): StoredFleet {
    const fleet = this.fleets.get(this.settings.channel) ?? new StoredFleet();
    this.fleets.set(this.settings.channel, fleet);
    return fleet;
  }

  private list({ member, documents }: SignOfLife): RosterEvent[] {
    const { fleet } = this;
    const { processId, timing } = this.settings;
    const now = Date.now();
    const before = fleet.listings.get(processId)?.member;
    if (fleet.left.has(processId) || (member && (before?.serial ?? 0) > (member.serial ?? 0))) return [];
    const times = { heardAt: now, lateAt: now + lateMsOf(timing), deadline: now + timing.presenceMs };
    fleet.listings.set(processId, { member: member ?? before, ...times });
    if (documents) fleet.documents.set(processId, documents);
    if (!member || JSON.stringify(member) === JSON.stringify(before)) return [];
    if (before) return [{ kind: 'listed', member }];
    fleet.arrivals.set(addressOf(member), now);
    return [...fleet.forget((lost) => addressOf(lost) === addressOf(member)), { kind: 'listed', member }];
  }

  private dropSilent(): RosterEvent[] {
    const { fleet } = this;
    const now = Date.now();
    return [...fleet.listings].flatMap(([processId, { member, heardAt, deadline }]) => {
      if (deadline > now) return [];
      fleet.listings.delete(processId);
      if (member && (fleet.arrivals.get(addressOf(member)) ?? 0) <= heardAt) {
        fleet.lost.set(processId, { member, until: now + this.settings.timing.lostMs });
        return { kind: 'lost', member };
      }
      fleet.documents.delete(processId);
      return { kind: 'replaced', processId };
    });
  }
}
