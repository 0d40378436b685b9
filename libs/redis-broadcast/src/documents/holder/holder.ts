import { setImmediate as nextTurn } from 'node:timers/promises';
import { warnOf } from '../../common/contain.js';
import { within } from '../../common/deadline.js';
import { messageOf } from '../../common/errors.js';
import type { Subscription } from '../../common/subscription.js';
import { Outcome } from '../../handlers/outcome.js';
import type { BroadcastContext } from '../../handlers/types.js';
import type { HolderRecord } from '../../stores/document-store.js';
import { includes } from '../../stores/revision.js';
import { unpack } from '../../stores/splice.js';
import { isTimed } from '../layers/overrides.js';
import { accessTo, type DocumentAccess } from '../peers/access.js';
import { holdingName } from '../peers/directory.js';
import { announcedRevisionId } from '../peers/peers.js';
import type { InUse } from '../peers/standing.js';
import type { Ask, Notice } from '../record/notice.js';
import type { Definition } from '../replica/definition.js';
import { Replica } from '../replica/replica.js';
import type { Apply } from '../replica/types.js';
import { Participant } from '../rollout/participant.js';
import type { DocumentServices } from '../services.js';
import { Auditor } from './auditor.js';
import { describe, maskedValueOf } from './description.js';
import { entryOf } from './entry.js';
import { keepTime } from './fold.js';
import { Responder } from './responder.js';
import { Snapshot } from './snapshot.js';
import { LARGEST_SWEPT_BYTES, type Rest } from './upkeep.js';
import { Voter } from './voter.js';

const GOODBYE_MS = 1000;

export type ReloadContext = Partial<Pick<BroadcastContext, 'id' | 'receivedAt'>>;

/** One document that this instance holds: it hears of each change or finds it, tells the replica, and answers for the result. */
export class Holder<Value> {
  readonly access: DocumentAccess;
  readonly replica: Replica<Value>;
  readonly voter: Voter<Value>;
  readonly participant: Participant<Value>;
  readonly auditor: Auditor;
  #entry: HolderRecord;
  /** A notice may have been missed, or the last read failed. */
  #isStale = true;
  private readonly responder: Responder;
  private readonly snapshot?: Snapshot;
  private readonly warn: (error: unknown) => undefined;
  private subscription?: Subscription;
  private stopHandling?: () => void;

  constructor(
    readonly definition: Definition<Value>,
    private readonly services: DocumentServices,
    /** Something has happened that may need a heartbeat. */
    private readonly wake: () => void,
  ) {
    const { key, format, options } = definition;
    const { settings } = services;
    this.access = accessTo(key, format, services, {
      refreshHandler: options.refreshHandler,
      holder: {
        mayRestore: !options.readOnly && options.restore !== false,
        review: async (version) => this.replica.values.summaryOf(await this.replica.values.check(version, false)),
      },
    });
    this.replica = new Replica(definition, this.access, (status) => {
      services.presence.setDocument(key, status);
      wake();
    });
    this.voter = new Voter(definition, this.access, this.replica);
    this.participant = new Participant(definition, this.access, this.replica);
    this.responder = new Responder(services);
    this.auditor = new Auditor(this.access);
    this.snapshot = settings.snapshotDir ? new Snapshot(settings.snapshotDir, key, settings) : undefined;
    this.#entry = entryOf(definition, settings, this.replica.applies);
    this.warn = warnOf(`Following "${key}"`);
  }

  /** What it says of itself in the list of holders. */
  get entry(): HolderRecord {
    return this.#entry;
  }

  /** Whether, for all that it knows, it has heard of every change. */
  get isInStep(): boolean {
    const { connection, subscriptions } = this.services;
    return !this.#isStale && connection.connected && subscriptions.connected;
  }

  get key(): string {
    return this.definition.key;
  }

  /** Nothing unless its key says all that there is to know, and is cheap to hash. */
  rest(): Rest | undefined {
    const { key, replica, participant } = this;
    const { reading } = this.access.reconciler;
    const { fingerprint, stored, bytes } = reading.seen;
    const isWell = ['applied', 'absent'].includes(replica.state.status.state) && reading.key.is !== 'unusable';
    const isBusy = participant.isConcerned || reading.newest?.overrides?.some(isTimed);
    if (!isWell || isBusy || (bytes?.length ?? 0) > LARGEST_SWEPT_BYTES) return undefined;
    const isAudited = this.auditor.isDone;
    if (!isAudited && this.services.directory.isAuditor(key)) return undefined;
    return { key, fingerprint, hasRecord: stored !== undefined, isAudited };
  }

  async loadSnapshot(): Promise<void> {
    const saved = await this.snapshot?.load();
    if (!saved) return;
    const { revision, bytes, confirmedAt } = saved;
    const version = { revision, content: this.definition.format.contentOf(bytes, revision.hash) };
    this.access.reconciler.startFrom(version, confirmedAt + this.services.settings.timing.snapshotTrustMs);
    this.replica.values.startFrom(version);
  }

  /** Comes before the first read, so that no change falls between the two. */
  async listen(): Promise<void> {
    const { key } = this.definition;
    const { subscriptions, documents, directory, answers } = this.services;
    const onMessage = (bytes: Buffer): void => void this.onNotice(bytes).catch(this.warn);
    this.subscription = await subscriptions.subscribe('channel', documents.channelOf(key), onMessage);
    // The secrets are named before anything can be written. If that fails, joining repeats it.
    const naming = directory.nameSecrets(key, this.definition.secretPaths).catch(this.warn);
    await Promise.all([answers.start(), naming, this.learnSecrets()]);
  }

  /** From now on writers count this instance among the holders. */
  async join(): Promise<void> {
    const { key } = this.definition;
    const { directory, dispatcher, presence } = this.services;
    directory.enter(key, this.entry);
    presence.setDocument(key, this.replica.state.status);
    this.stopHandling = dispatcher.add(holdingName(key), (_, context) => this.reload(context), { eager: true });
    await Promise.all([presence.announceDocuments(), this.catchUp()]);
  }

  async addApplies(applies: Apply<Value>[]): Promise<void> {
    const { definition, services } = this;
    const adding = this.replica.addApplies(applies).catch((error: unknown) => Promise.reject(this.noteStale(error)));
    this.#entry = entryOf(definition, services.settings, true);
    services.directory.enter(definition.key, this.entry);
    this.wake();
    await Promise.all([adding, services.directory.list(definition.key).catch(this.warn)]);
    this.afterSettling();
    await services.presence.announceDocuments();
  }

  /** After joining or a break. A write between the last read and being listed has not waited for this instance. */
  async catchUp(): Promise<void> {
    const { presence, directory } = this.services;
    this.#isStale = true;
    this.auditor.noteBreak();
    this.wake();
    if (!presence.joined) return;
    const listing = directory.list(this.definition.key).catch(this.warn);
    await Promise.all([this.learnSecrets(), listing, this.sync().catch(this.warn)]);
  }

  /** Reads and settles. A read that fails half way may still have found a value. */
  sync(): Promise<void> {
    return this.read().finally(() => this.settle());
  }

  /** Puts what has been read to use. Rejects only if Redis fails. */
  async settle(): Promise<void> {
    await this.replica.settle().catch((error: unknown) => Promise.reject(this.noteStale(error)));
    this.afterSettling();
    this.wake();
  }

  /** Puts a revision to use that this instance has just written. Never rejects. */
  async useOwnWrite(id: string): Promise<void> {
    const { newest } = this.access.reconciler.reading;
    await (newest && includes(newest, id) ? this.settle() : this.sync()).catch(this.warn);
    // Its trial has ended by now, unless Redis has lost the revision again.
    await this.voter.withdraw(id);
  }

  async reload({ id = '', receivedAt = Infinity }: ReloadContext): Promise<Outcome<InUse>> {
    const { reconciler } = this.access;
    const announcedId = announcedRevisionId(id);
    await reconciler.idle();
    const { newest, key } = reconciler.reading;
    // A lost key is written back under the old revision's id, so a holder that found it missing has to read again.
    const isKnown = announcedId && newest && key.is === 'current' ? includes(newest, announcedId) : false;
    if (!announcedId) this.retry();
    const isRead = isKnown || (reconciler.readAt > receivedAt && this.replica.state.status.state !== 'failed');
    const outcome = await this.outcomeAfter(() => (isRead ? this.settle() : this.sync()));
    // The sender may list the fleet next, and on a Cluster nothing else keeps the two in order.
    await this.services.presence.announceDocuments();
    return outcome;
  }

  /** An idle holder that is not the auditor has no work. Nothing here waits for the app's `apply`. */
  onHeartbeat(): Promise<unknown> | undefined {
    const { replica, key, access } = this;
    const { directory } = this.services;
    if (access.reconciler.reading.newest?.overrides) void keepTime(access, this.definition.options).catch(this.warn);
    const needsRead =
      this.#isStale || replica.isRetryDue || replica.isBehind || replica.state.status.state === 'waiting';
    if (replica.isRetryDue) this.retry();
    const auditing = this.auditor.onHeartbeat(() => this.readThenSettle());
    if (auditing) return auditing;
    if (needsRead) return Promise.all([directory.list(key), this.readThenSettle()]);
    this.afterSettling();
    return directory.isListed(key) ? undefined : directory.list(key);
  }

  async close(): Promise<void> {
    const { key } = this.definition;
    const { connection, presence, directory, settings } = this.services;
    this.stopHandling?.();
    // The app is not left on a value that may never be stored.
    await within(settings.timing.shutdownMs, Promise.all([this.voter.close(), this.participant.close()]));
    this.replica.close();
    await this.snapshot?.close();
    presence.setDocument(key);
    const leaving = Promise.all([this.subscription?.unsubscribe(), directory.leave(key)]).catch(this.warn);
    // A frozen Redis must not hold up a shutdown.
    if (connection.connected) await within(GOODBYE_MS, leaving);
  }

  private readThenSettle(): Promise<void> {
    return this.read().finally(() => void this.settle().catch(this.warn));
  }

  /** The paths that any holder has named bind this one too. */
  private async learnSecrets(): Promise<void> {
    const { key, format } = this.definition;
    await this.services.documents.secrets(key).then((paths) => format.secrets.bind(paths), this.warn);
  }

  /** Reads the key, and leaves the app alone. */
  private async read(): Promise<void> {
    const { key, reconciler, services } = this.access;
    this.#isStale = false;
    // What is read may have overrides, which must not go by a wall clock while there is a better one.
    const reading = services.clock.isSynced ? reconciler.read() : services.clock.sync(key).then(reconciler.read);
    await reading.catch((error: unknown) => Promise.reject(this.noteStale(error)));
  }

  private noteStale(error: unknown): Error {
    this.#isStale = true;
    this.wake();
    return error as Error;
  }

  private retry(): void {
    this.access.reconciler.reconsider();
    this.replica.retry();
  }

  private afterSettling(): void {
    const { key, newest } = this.access.reconciler.reading;
    const stable = this.replica.values.stableVersion;
    const isInRedis = key.is === 'current' || key.is === 'unusable';
    if (this.snapshot && stable && newest && isInRedis && includes(newest, stable.revision.id)) {
      this.snapshot.confirm({ revision: stable.revision, bytes: stable.content.bytes });
    }
    if (this.services.presence.joined) this.participant.wakeIfConcerned();
  }

  private async onNotice(bytes: Buffer): Promise<void> {
    const { key } = this.definition;
    const { directory } = this.services;
    const notice = unpack<Notice>(bytes);
    const { stamp, ask, proposal } = notice;
    this.wake();
    this.auditor.noteNotice(notice);
    if (notice.newKind !== undefined) directory.noteKind(key, notice.newKind);
    if (notice.secrets) this.definition.format.secrets.bind(notice.secrets);
    if (notice.isListLost) void directory.list(key, { isLost: true }).catch(this.warn);
    if (proposal && !proposal.exceptKinds?.includes(this.entry.kind ?? '')) {
      const vote = async (): Promise<Outcome> => new Outcome('applied', [], await this.voter.answer(proposal, notice));
      await this.responder.respond(proposal, vote);
    }
    const following = stamp === undefined ? undefined : this.follow(notice);
    const answering = ask && this.responder.respond(ask, () => this.answer(ask, following));
    await Promise.all([following, answering, notice.rollout && Promise.resolve(following).then(this.participant.sync)]);
  }

  private async follow(notice: Notice): Promise<void> {
    const isFollowed = await this.access.reconciler.follow(notice).catch(this.warn);
    await (isFollowed ? this.settle() : this.sync());
  }

  private async answer({ kind, path }: Ask, following?: Promise<void>): Promise<Outcome> {
    const { connection, directory, presence, settings } = this.services;
    if (kind === 'describe' || kind === 'outline') return new Outcome('applied', [], describe(this, kind));
    if (kind === 'explain') return new Outcome('applied', [], maskedValueOf(this, settings.address, path));
    if (kind === 'read') {
      await Promise.all([connection.retry(() => this.read()), directory.list(this.definition.key)]);
      void this.settle().catch(this.warn);
      return new Outcome('applied');
    }
    if (!['report', 'look', 'retry'].includes(kind)) return new Outcome('failed', [`It does not know "${kind}".`]);
    await following;
    // The other work of this turn, such as serving with the new value, comes before telling of it.
    await nextTurn();
    if (kind === 'retry') this.retry();
    const outcome = await this.outcomeAfter(kind === 'report' ? undefined : () => this.sync());
    void presence.announceDocuments();
    return outcome;
  }

  /** This instance's standing, once it has done the work, followed any rollout, and saved its snapshot. */
  private async outcomeAfter(work?: () => Promise<void>): Promise<Outcome<InUse>> {
    const { participant, replica } = this;
    let failure: string | undefined;
    try {
      if (work) await this.services.connection.retry(work);
      if (participant.isConcerned) await participant.sync().then(() => replica.settle());
      await this.snapshot?.saveRevision();
    } catch (error) {
      failure = messageOf(error);
    }
    const { stable } = replica.values;
    const { status } = replica.state;
    const { state, revision, errors } = status;
    // The status does not name a deletion.
    const revisionId = stable?.revision?.deleted ? stable.revision.id : status.revisionId;
    const result = { key: this.definition.key, revision, revisionId, ...stable?.effect };
    if (failure !== undefined) return new Outcome('failed', [failure], result);
    if (state === 'waiting' || state === 'snapshot')
      return new Outcome('failed', ['The key is missing so far.'], result);
    return new Outcome(state === 'absent' ? 'applied' : state, errors, result);
  }
}
