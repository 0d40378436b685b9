import { Injectable } from '@nestjs/common';
import { within } from '../../common/deadline.js';
import { BroadcastError } from '../../common/errors.js';
import type { DocumentStatus } from '../../fleet/document-status.js';
import { Holder } from '../holder/holder.js';
import { Readiness } from '../holder/readiness.js';
import { Upkeep } from '../holder/upkeep.js';
import { checkKey, define, isSameDefinition } from '../replica/definition.js';
import type { Apply, ApplyContext } from '../replica/types.js';
import { resolvePolicy } from '../rollout/policy.js';
import { DocumentServices } from '../services.js';
import type { DocumentOptions } from '../types.js';
import { HeldDocument } from './held-document.js';
import type { LiveDocument } from './live-document.js';

interface Open {
  holder: Holder<unknown>;
  readiness: Readiness<unknown>;
}

/** Something that is made from a document's value, and lasts until shutdown. */
export interface Dependent<Value> {
  apply(value: Value, context: ApplyContext<Value>): Promise<void>;
  close(): Promise<void>;
}

/** The documents that this instance holds. */
@Injectable()
export class OpenDocuments {
  private readonly opening = new Map<string, { options: DocumentOptions<unknown>; document: Promise<unknown> }>();
  private readonly held = new Map<string, Open>();
  private readonly closing = new Map<string, Promise<void>>();
  private readonly decorated = new Map<string, Apply<unknown>[]>();
  private readonly dependents: Dependent<unknown>[] = [];
  private readonly upkeep: Upkeep;
  private absenceDeadline = -Infinity;
  private hasBooted = false;
  private isShutDown = false;

  constructor(private readonly services: DocumentServices) {
    this.upkeep = new Upkeep(services);
    services.continuity.onBreak(() => void this.catchUp());
    services.app.onDraining(() => Promise.all(this.all.map(({ holder }) => holder.participant.leave())));
  }

  /** The documents that are not `applied`, by key. */
  get unapplied(): Record<string, DocumentStatus> {
    const statuses = [...this.held].map(([key, { holder }]) => [key, holder.replica.state.status] as const);
    return Object.fromEntries(statuses.filter(([, { state }]) => state !== 'applied'));
  }

  /** Why this instance should not be given work, if one of its documents is the reason. */
  get whyUnready(): string | undefined {
    return this.all.map(({ readiness }) => readiness.whyUnready).find((why) => why !== undefined);
  }

  async open<Value, Input>(key: string, given: DocumentOptions<Value, Input>): Promise<LiveDocument<Value, Input>> {
    checkKey(key, this.services.settings);
    const options = given as DocumentOptions<unknown>;
    const earlier = this.opening.get(key);
    if (earlier && !isSameDefinition(earlier.options, options)) {
      throw new BroadcastError('INVALID_OPTIONS', `"${key}" is already open with other options. Define them once.`);
    }
    const document =
      earlier?.document ??
      this.start(key, options).catch((error: unknown) => {
        this.opening.delete(key);
        throw error;
      });
    this.opening.set(key, { options, document });
    return document as Promise<LiveDocument<Value, Input>>;
  }

  /** Keeps a decorated method until `startDecorated`. */
  applyFromBootstrap(key: string, apply: Apply<unknown>): void {
    this.decorated.set(key, [...(this.decorated.get(key) ?? []), apply]);
  }

  /** Gives each decorated method the value in use. Rejects if one of them can use no revision. */
  async startDecorated(): Promise<void> {
    for (const [key, applies] of this.decorated) {
      const open = this.held.get(key);
      if (!open) {
        const message = `@OnDocument("${key}") names no open document. Import RedisBroadcastModule.forFeature({ key }).`;
        throw new BroadcastError('INVALID_LISTENER', message);
      }
      await open.readiness.addApplies(applies);
    }
    this.hasBooted = true;
  }

  /** Gives it the value in use now, since providers that inject it need it before the app is initialised. */
  async addDependent(key: string, dependent: Dependent<unknown>): Promise<void> {
    const open = this.held.get(key);
    if (!open) throw new BroadcastError('NOT_FOUND', `"${key}" is not open, so no provider can follow it.`);
    this.dependents.push(dependent);
    await open.readiness.addApplies([(value, context) => dependent.apply(value, context)]);
  }

  async catchUp(): Promise<void> {
    await Promise.all(this.all.map(({ holder }) => holder.catchUp()));
  }

  async closeAll(): Promise<void> {
    this.isShutDown = true;
    await Promise.all([...this.held].map(([key, open]) => this.close(key, open)));
    const closing = this.dependents.splice(0).map((dependent) => dependent.close());
    await within(this.services.settings.timing.shutdownMs, Promise.all(closing));
  }

  private get all(): Open[] {
    return [...this.held.values()];
  }

  private async start(key: string, options: DocumentOptions<unknown>): Promise<LiveDocument<unknown>> {
    const { services } = this;
    const definition = await define(key, options, services.settings);
    if (options.rollout) resolvePolicy(options.rollout);
    const holder = new Holder(definition, services, () => this.upkeep.wake(key));
    const readiness = new Readiness(holder);
    await this.closing.get(key);
    try {
      await readiness.boot(() => this.nextAbsenceDeadline());
      await holder.join();
      const applies = this.hasBooted && this.decorated.get(key);
      if (applies) await readiness.addApplies(applies);
    } catch (error) {
      await holder.close();
      throw error;
    }
    const open = { holder, readiness };
    this.upkeep.add(key, {
      onHeartbeat() {
        const work = holder.onHeartbeat();
        return readiness.hasBootedBehind ? Promise.resolve(work).then(() => readiness.compareWithPeers()) : work;
      },
      rest: () => holder.rest(),
      auditSoon: () => holder.auditor.hurry(),
    });
    this.held.set(key, open);
    if (this.isShutDown) await this.close(key, open);
    return new HeldDocument(holder, () => this.close(key, open));
  }

  /** The documents of one boot share the wait for keys that may only be lost. */
  private nextAbsenceDeadline(): number {
    const { absenceMs, bootMs } = this.services.settings.timing;
    const isAnotherBoot = performance.now() > this.absenceDeadline + bootMs;
    if (isAnotherBoot || !this.services.continuity.isUnbrokenSince(this.absenceDeadline - absenceMs)) {
      this.absenceDeadline = performance.now() + absenceMs;
    }
    return this.absenceDeadline;
  }

  private async close(key: string, open: Open): Promise<void> {
    if (this.held.get(key) !== open) return this.closing.get(key);
    this.upkeep.delete(key);
    this.held.delete(key);
    this.opening.delete(key);
    const closing = open.holder.close().finally(() => this.closing.delete(key));
    this.closing.set(key, closing);
    return closing;
  }
}
