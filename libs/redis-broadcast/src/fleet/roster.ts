import type { Timing } from '../options.js';

/** A process, as it describes itself to the fleet. */
export interface Member {
  processId: string;
  app: string;
  id: string;
  handlers: string[];
}

/** What Redis says of the fleet. */
export interface Listing {
  members: Member[];
  lost: Member[];
  /** The process ids that said goodbye. */
  left: string[];
}

/** After an outage, the heartbeats that the others get to come back before their absence is believed. */
const GRACE_HEARTBEATS = 3;

/** This instance's own memory of the fleet, which a wiped listing cannot erase. No I/O here. */
export class Roster {
  /** The end of the grace that follows this instance's first look at Redis. */
  firstGraceUntil = Infinity;
  private readonly seen = new Map<string, { member: Member; at: number }>();
  /** Those that went missing from a wiped listing and never came back. Redis cannot know of them. */
  private readonly vanished = new Map<string, { member: Member; at: number }>();
  private listing: Listing = { members: [], lost: [], left: [] };
  private updatedAt = -Infinity;
  private graceUntil = -Infinity;

  constructor(private readonly timing: Timing) {}

  get members(): Member[] {
    return [...this.seen.values()].map(({ member }) => member);
  }

  get lost(): Member[] {
    const vanished = [...this.vanished.values()].map(({ member }) => member);
    return [...this.listing.lost, ...vanished].filter(({ processId }) => !this.seen.has(processId));
  }

  get left(): string[] {
    return this.listing.left;
  }

  /** Takes in a look at Redis. Without a listing, it has not changed since the last one. */
  update(now: number, listing = this.listing): void {
    const { heartbeatMs, presenceMs, lostMs } = this.timing;
    const grace = GRACE_HEARTBEATS * heartbeatMs;
    if (now - this.updatedAt > grace) this.graceUntil = now + grace;
    this.firstGraceUntil = Math.min(this.firstGraceUntil, this.graceUntil);
    this.updatedAt = now;
    this.listing = listing;

    for (const member of listing.members) {
      this.seen.set(member.processId, { member, at: now });
      this.vanished.delete(member.processId);
    }
    for (const [processId, { member, at }] of this.seen) {
      if (at === now) continue;
      if (listing.left.includes(processId)) this.seen.delete(processId);
      else if (now < this.graceUntil) continue;
      else if (listing.lost.some((lost) => lost.processId === processId)) this.seen.delete(processId);
      else if (now - at > presenceMs) {
        this.seen.delete(processId);
        this.vanished.set(processId, { member, at: now });
      }
    }
    for (const [processId, { at }] of this.vanished) if (now - at > lostMs) this.vanished.delete(processId);
  }
}
