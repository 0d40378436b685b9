import { setImmediate as nextTurn } from 'node:timers/promises';
import { SerialTasks } from '../common/serial-tasks.js';
import type { Outcome } from '../handlers/outcome.js';
import { type Ask, type Notice, stampOf } from '../revisions/notice.js';
import type { Reconciler } from '../revisions/reconciler.js';
import { pack, unpack } from '../stores/splice.js';
import type { DocumentServices } from './services.js';

/** What the listener asks of the holder. */
export interface Listening {
  /** Puts the reconciler's reading to use. */
  settle(): Promise<void>;
  /** Reads the key first. */
  sync(): Promise<void>;
  /** Whether the key has to be read before this holder can answer for it. */
  isStale(): boolean;
  onListLost(): void;
  answer(ask: Ask): Promise<Outcome>;
  onRollout(): void;
}

/** Takes in what is published on a document's own channel, in order, and answers what is asked there. */
export class NoticeListener {
  private readonly tasks = new SerialTasks();
  /** The asks that are being answered. A caller repeats an ask for as long as it hears nothing. */
  private readonly answering = new Set<string>();
  /** The caller may repeat an ask while the answer is on its way. That needs no second look at the key. */
  private lastAnswered?: string;
  /** What the holders on this channel were last told that Redis holds. */
  private told?: string;

  constructor(
    private readonly key: string,
    private readonly services: Pick<DocumentServices, 'settings' | 'documents' | 'answers'>,
    private readonly reconciler: Reconciler,
    private readonly holder: Listening,
  ) {}

  /** Never throws. A holder that cannot deal with a notice reads the key at its next heartbeat. */
  receive(bytes: Buffer): void {
    this.handle(bytes).catch(() => undefined);
  }

  /** Resolves once the changes that have been heard of are in the reconciler's reading. */
  idle(): Promise<void> {
    return this.tasks.idle();
  }

  /** After a look at the key: tells the other holders, if it has changed without a notice. */
  async shareLastLook(): Promise<void> {
    const stamp = stampOf(this.reconciler.lastSeen);
    if (stamp !== this.told) await this.services.documents.notify(this.key, pack<Notice>({ stamp }));
  }

  private async handle(bytes: Buffer): Promise<void> {
    const notice = unpack<Notice>(bytes);
    const { ask } = notice;
    const { settings, answers } = this.services;
    if (ask && (this.answering.has(ask.id) || ask.to?.includes(settings.processId) === false)) return;
    if (ask) this.answering.add(ask.id);
    try {
      this.told = notice.stamp ?? this.told;
      if (notice.change) this.reconciler.traces.note(notice.change.revision.id, notice.trace);
      const isFollowed = await this.tasks.run(() => this.follow(notice)).catch(() => false);
      if (notice.stamp !== undefined) await (isFollowed ? this.holder.settle() : this.holder.sync());
      if (notice.isListLost) this.holder.onListLost();
      if (notice.rollout) this.holder.onRollout();
      if (!ask) return;
      // The other work of this turn, such as serving with the new value, comes before telling of it.
      await nextTurn();
      const isRepeat = ask.kind === 'look' && ask.id === this.lastAnswered && !this.holder.isStale();
      answers.sendOn(ask.replyTo, ask.id, await this.holder.answer(isRepeat ? { ...ask, kind: 'report' } : ask));
      this.lastAnswered = ask.id;
    } finally {
      if (ask) this.answering.delete(ask.id);
    }
  }

  /** Says whether the reading now agrees with the notice. */
  private async follow({ stamp, change, splices }: Notice): Promise<boolean> {
    const { reconciler } = this;
    if (change && !(await reconciler.follow(change, splices))) return false;
    return stampOf(reconciler.reading.seen) === stamp;
  }
}
