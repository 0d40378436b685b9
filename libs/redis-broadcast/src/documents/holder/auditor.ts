import { warnOf } from '../../common/contain.js';
import { within } from '../../common/deadline.js';
import type { Observation } from '../../stores/document-store.js';
import { pack } from '../../stores/splice.js';
import { EventAudit } from '../feed/audit.js';
import type { DocumentAccess } from '../peers/access.js';
import { type Notice, stampOf } from '../record/notice.js';
import type { Reading } from '../record/reconciler.js';

const AUDIT_HEARTBEATS = 2;
const LIST_AUDIT_HEARTBEATS = 10;

/** On each channel, one holder looks at Redis for them all: at the key, the list of holders and the outbox. */
export class Auditor {
  private readonly events: EventAudit;
  private heartbeats = 0;
  private isUrgent = false;
  /** What the holders on this channel were last told that Redis holds. */
  private told?: string;
  /** The reading that the last audit confirmed. */
  private confirmed?: Reading;

  constructor(private readonly access: DocumentAccess) {
    this.events = new EventAudit(access.outbox, access.services.settings.timing);
  }

  /** Whether an audit would find nothing to do, unless Redis has changed. */
  get isDone(): boolean {
    return this.confirmed === this.access.reconciler.reading && this.events.isIdle;
  }

  /** Brings a full audit forward to the next heartbeat. */
  hurry(): void {
    this.isUrgent = true;
  }

  noteNotice({ stamp, rollout }: Notice): void {
    if (stamp !== undefined || rollout) this.events.noteNews();
    this.told = stamp ?? this.told;
  }

  noteBreak(): void {
    this.events.noteNews();
  }

  /** Gives nothing unless an audit is due, and is this holder's to make. `read` reads the key. */
  onHeartbeat(read: () => Promise<void>): Promise<void> | undefined {
    const { key, services } = this.access;
    const { isUrgent } = this;
    this.isUrgent = false;
    const isDue = ++this.heartbeats % AUDIT_HEARTBEATS === 0 || isUrgent;
    if (!isDue || !services.directory.isAuditor(key)) return undefined;
    return this.audit(read, services.presence.joined && (isUrgent || this.heartbeats % LIST_AUDIT_HEARTBEATS === 0));
  }

  private async audit(read: () => Promise<void>, auditsList: boolean): Promise<void> {
    const { key, reconciler, services } = this.access;
    const { directory } = services;
    this.confirmed = undefined;
    const listing = directory.list(key).then(() => (auditsList ? directory.audit(key) : undefined));
    await Promise.all([listing, this.share(read())]);
    const { reading } = reconciler;
    await this.events.run(reading).catch(warnOf(`Filing the events of "${key}"`));
    if (stampOf(reading.seen) === this.told) this.confirmed = reading;
  }

  /** Tells the other holders if the key has changed without a notice. They must not have to wait for this one's `check`. */
  private async share(reading: Promise<void>): Promise<void> {
    const { key, reconciler, services } = this.access;
    const { documents, settings } = services;
    const tell = async (seen?: Observation): Promise<void> => {
      const stamp = seen && stampOf(seen);
      if (stamp !== undefined && stamp !== this.told) await documents.notify(key, pack<Notice>({ stamp }));
    };
    const before = reconciler.reading;
    const ending = Promise.allSettled([reading]);
    while (!(await within(settings.timing.heartbeatMs / 2, ending))) await tell(reconciler.underReview);
    // To share a look that failed would make every holder read the key.
    const [{ status }] = await ending;
    if (status === 'fulfilled' || reconciler.reading !== before) await tell(reconciler.reading.seen);
    await reading;
  }
}
