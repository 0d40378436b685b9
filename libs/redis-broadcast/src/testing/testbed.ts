import { setImmediate as nextTurn } from 'node:timers/promises';
import type { DynamicModule, FactoryProvider } from '@nestjs/common';
import { lastValueFrom, takeWhile } from 'rxjs';
import type { Outcome } from '../handlers/outcome.js';
import type { BroadcastGap, BroadcastName, PayloadOf } from '../handlers/types.js';
import type { NamespaceOption } from '../channels/types.js';
import type { DocumentStatus } from '../fleet/document-status.js';
import { BroadcastError } from '../common/errors.js';
import { refuseUnknown } from '../common/options.js';
import type { RedisBroadcastOptions } from '../settings/options.js';
import { RedisBroadcastModule } from '../redis-broadcast.module.js';
import type { InstanceReport } from '../fleet/report.js';
import { type DocumentDefinition, keyOf } from '../documents/api/define-document.js';
import type { Rollout } from '../documents/rollout/types.js';
import type { OverrideOptions, OverrideReport, PartOf } from '../documents/types.js';
import { Records } from './records.js';
import { NO_REDIS, StandIns, type TestedApp } from './stand-ins.js';

/** The options of a `BroadcastTestbed`. */
export interface TestbedOptions {
  /** What the documents' keys hold at the start. Any other key is absent. */
  documents?: Record<string, unknown>;
  /** In place of the app's own labels of those names. */
  labels?: Record<string, string>;
}

/** A document's key, which leaves its values untyped, or its definition. */
type Named<Value, Input> = string | DocumentDefinition<Value, Input>;

/** What a key may hold. Defaults can supply the rest. */
type Stored<Input> = NoInfer<unknown extends Input ? unknown : PartOf<Input>>;

/** What is needed of the builder that `Test.createTestingModule` gives. */
interface Builder {
  overrideProvider(token: unknown): {
    useFactory(options: { factory: FactoryProvider['useFactory']; inject?: unknown[] }): unknown;
  };
}

/**
 * Runs the module in one app's unit test, without Redis. It records what the app sends, and plays the part of the other
 * instances and programs. Each method that sends something resolves once the app has dealt with it.
 */
export class BroadcastTestbed extends Records {
  readonly #standIns: StandIns;
  readonly #seeds: Record<string, unknown>;

  constructor(options: TestbedOptions = {}) {
    super();
    refuseUnknown('BroadcastTestbed', options, ['documents', 'labels']);
    const { documents, labels } = options;
    this.#seeds = { ...documents };
    this.#standIns = new StandIns(this, this.#seeds, labels);
  }

  /** Like the option `documents`, with a definition's type. */
  withDocument<Value, Input>(definition: DocumentDefinition<Value, Input>, value: Stored<Input>): this {
    if (this.#standIns.app)
      throw new BroadcastError('INVALID_OPTIONS', 'The app is compiled already. Use setDocument().');
    this.#seeds[keyOf(definition)] = value;
    return this;
  }

  /** To import in place of `RedisBroadcastModule.forRoot`. */
  forRoot(options: Partial<RedisBroadcastOptions> = {}): DynamicModule {
    const root = RedisBroadcastModule.forRoot({ redis: NO_REDIS, app: 'test', instanceId: 'test', ...options });
    return { ...root, providers: [...(root.providers ?? []), ...this.#standIns.providers] };
  }

  /** Takes Redis out of a module that imports the real `RedisBroadcastModule`, such as an `AppModule`. */
  override<B extends Builder>(builder: B): B {
    for (const { provide, useFactory: factory, inject } of this.#standIns.providers) {
      builder.overrideProvider(provide).useFactory({ factory, inject });
    }
    return builder;
  }

  /** Delivers a broadcast from another instance, and gives what the app's handlers made of it. */
  async broadcast<Name extends BroadcastName>(handlerName: Name, payload?: PayloadOf<Name>): Promise<Outcome> {
    const { format, dispatcher } = this.#app;
    if (!dispatcher.names.includes(handlerName)) {
      throw new BroadcastError('NOT_FOUND', `The app has no handler "${handlerName}". Has init() been awaited?`);
    }
    const { id, before, after } = format.encode(handlerName, payload ?? {}, {});
    const text = `${before}0|0${after}`;
    const delivery = { ...format.decode(text), id, sender: 'testbed:other', receivedAt: performance.now() };
    const outcome = await new Promise<Outcome>((done) => dispatcher.dispatch({ ...delivery, size: text.length }, done));
    await this.settled();
    return outcome;
  }

  /** Tells the app that it may have missed messages. */
  async gap(gap: BroadcastGap = { cause: 'trimmed' }): Promise<void> {
    this.#app.dispatcher.signalGap(gap);
    await this.settled();
  }

  /** Writes a document's key as another program would, valid or not, and gives the app's standing on it. */
  async setDocument<Value, Input>(name: Named<Value, Input>, value: Stored<Input>): Promise<DocumentStatus> {
    const key = keyOf(name);
    const { documents } = this.#app;
    documents.write(key, value);
    const document = await documents.get(key);
    await document.reload();
    await this.settled();
    return document.status;
  }

  /** Adds an override as an operator would, past any rollout policy. */
  async overrideDocument<Value, Input>(
    name: Named<Value, Input>,
    values: NoInfer<PartOf<Input>>,
    options: OverrideOptions = {},
  ): Promise<OverrideReport> {
    const document = await this.#app.documents.get(keyOf(name));
    const report = await document.override(values as PartOf<unknown>, { by: 'testbed', immediate: true, ...options });
    await this.settled();
    return report;
  }

  /** Moves the clock by which overrides start and end: forward by some ms, or to a date. */
  async advanceTime(to: number | Date): Promise<void> {
    await this.#app.documents.advanceTime(to);
    await this.settled();
  }

  /** Runs the app's schema and `check` on a value, as another instance's `check` would, and gives the app's answer. */
  async checkDocument<Value, Input>(
    name: Named<Value, Input>,
    value: Stored<Input>,
  ): Promise<InstanceReport | undefined> {
    const document = await this.#app.documents.get(keyOf(name));
    return (await document.check(value)).instances[0];
  }

  /** Starts a rollout with the app as its canary. Resolves once that is held for `promote` or `abort`, or has ended. */
  async rollOut<Value, Input>(name: Named<Value, Input>, value: Stored<Input>): Promise<Rollout> {
    const document = await this.#app.documents.get(keyOf(name));
    const rollout = await document.rollout(value, {
      stages: [1],
      bakeMs: 0,
      manual: true,
      minSamples: 0,
      by: 'testbed',
    });
    await lastValueFrom(rollout.status$.pipe(takeWhile(({ state }) => state !== 'held', true)));
    return rollout;
  }

  /** Publishes on a channel as another program would. */
  async channelMessage(channel: string, message: string | Uint8Array, options: NamespaceOption = {}): Promise<void> {
    this.#app.stores.subscriptions.deliver(this.#fullName(channel, options), Buffer.from(message));
    await this.settled();
  }

  /** Announces that something, such as `expired`, has happened to a key. */
  async keyEvent(key: string, event: string, options: NamespaceOption & { db?: number } = {}): Promise<void> {
    const { subscriptions } = this.#app.stores;
    const [fullKey, db] = [this.#fullName(key, options), options.db ?? this.#app.settings.endpoint.db];
    subscriptions.deliver(`__keyspace@${db}__:${fullKey}`, Buffer.from(event));
    subscriptions.deliver(`__keyevent@${db}__:${event}`, Buffer.from(fullKey));
    await this.settled();
  }

  /** Resolves once no handler, listener or worker is running or about to. */
  async settled(): Promise<void> {
    const { activity, app } = this.#standIns;
    do await nextTurn();
    while (activity.unfinished > 0 || app?.stores.jobs.busy);
  }

  get #app(): TestedApp {
    const { app } = this.#standIns;
    if (app) return app;
    throw new BroadcastError('INVALID_OPTIONS', 'Compile a module with forRoot() or override() of this testbed first.');
  }

  #fullName(name: string, { namespace = true }: NamespaceOption): string {
    return (namespace ? this.#app.settings.prefix : '') + name;
  }
}
