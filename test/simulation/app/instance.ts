import { type INestApplicationContext, Injectable, Module, type Provider } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ConfigStore, getDocumentToken, OnDocument, RedisBroadcastModule } from 'nestjs-redis-broadcast';
import { HealthState } from '../../../libs/redis-broadcast/src/common/health-state.js';
import { BACKEND } from '../../../libs/redis-broadcast/src/redis-broadcast.module.js';
import { Settings } from '../../../libs/redis-broadcast/src/settings/settings.js';
import { type Bug, withBug } from '../bugs.js';
import type { Call, Life } from '../history.js';
import { LayeredHolder } from '../layers/holder.js';
import type { Profile } from '../layers/model.js';
import { RECOVERY_MS } from '../timing.js';
import { type SimulatedBackend, simulatedBackend } from '../world/backend.js';
import { Process } from '../world/scheduler.js';
import type { World } from '../world/world.js';
import { describeCall, describeEnd } from './describe.js';
import { Holder } from './holder.js';
import { type IdleDocuments, openIdle } from './idle.js';
import { type App, KEY, type Value } from './value.js';

const IDLE = Symbol('IdleDocuments');

@Module({})
class AppModule {}

@Injectable()
class DecoratedListener {
  constructor(private readonly instance: { holder: Holder }) {}

  @OnDocument(KEY)
  apply(value: Value) {
    return this.instance.holder.apply(value);
  }
}

export interface InstanceOptions {
  name: string;
  instanceId: string;
  /** Without one it is an operator, which holds nothing. */
  app?: App;
  /** Given to a holder in a run with layers. */
  profile?: Profile;
  /** How far its wall clock is from Redis's. */
  skewMs: number;
  secretKeys?: Record<string, Buffer>;
  holdsIdle: boolean;
  bug?: Bug;
  onEnded(): void;
}

/** One process with a real Nest app in it. */
export class Instance {
  readonly process: Process;
  readonly life: Life;
  /** Known once the boot has come so far. */
  backend?: SimulatedBackend;
  holder?: Holder;
  idle?: IdleDocuments;
  private context?: INestApplicationContext;
  private isDraining = false;

  constructor(
    private readonly world: World,
    private readonly options: InstanceOptions,
  ) {
    this.process = new Process(options.name, options.skewMs);
    this.life = { name: options.name, endedAt: Infinity, frozenMs: 0, freezes: [] };
    this.process.afterTask = () => this.holder?.noteUse();
    this.call({ kind: 'open' }, () => this.boot()).then(({ error }) => error && this.end('fails to boot'));
  }

  get isRunning() {
    return this.process.isAlive && this.context !== undefined && !this.isDraining;
  }

  get links() {
    return this.backend ? [this.backend.connection.link, this.backend.subscriptions.link] : [];
  }

  /** The document to write through: its own if it has it open, else an operator's. */
  async document() {
    if (this.holder?.isOpen) return this.holder.document;
    return withBug(await this.context.get(ConfigStore).operate(KEY), this.options.bug);
  }

  /** Runs `work` in this process, and records it as a call. Resolves at its end, which a dead process never reaches. */
  call(
    details: Pick<Call, 'kind' | 'change' | 'override' | 'removes' | 'force' | 'isHurried'>,
    work: () => Promise<Partial<Call> | void>,
  ) {
    const { history, scheduler } = this.world;
    return new Promise<Call>((resolve) => {
      const begin = async () => {
        const call: Call = { ...details, life: this.life, at: history.now, endedAt: Infinity };
        history.calls.push(call);
        history.note(this.life.name, `calls ${describeCall(call)}`);
        const outcome = await work().catch((error) => ({ error }));
        if (!this.process.isAlive) return;
        Object.assign(call, outcome, { endedAt: history.now });
        history.note(this.life.name, describeEnd(call));
        history.watchForSecret(this.life.name, 'the end of a call', [outcome, call.error?.message]);
        scheduler.after(0, () => resolve(call));
      };
      scheduler.after(0, begin, this.process);
    });
  }

  closeDocument() {
    const { holding, document } = this.holder;
    holding.closingAt = this.world.scheduler.now;
    return this.call({ kind: 'close' }, async () => {
      await document.close();
      holding.closedAt = this.world.scheduler.now;
    });
  }

  async reopenDocument() {
    const { error } = await this.call({ kind: 'open' }, async () => {
      const holder = this.newHolder();
      const document = await this.context.get(ConfigStore).open(KEY, this.optionsOf(holder));
      holder.onOpened(withBug(document, this.options.bug));
    });
    if (error) this.end('gives up');
  }

  async shutDown() {
    this.isDraining = true;
    const { holding } = this.holder ?? {};
    if (holding) holding.closingAt = Math.min(holding.closingAt, this.world.scheduler.now);
    await this.call({ kind: 'shutdown' }, () => this.context.close());
    this.end('has shut down');
  }

  end(how: string) {
    if (!this.process.isAlive) return;
    this.process.isAlive = false;
    this.life.endedAt = this.world.history.note(this.life.name, how);
    for (const link of this.links) link.close();
    this.options.onEnded();
  }

  private async boot() {
    const { app, instanceId, profile, secretKeys, holdsIdle, bug } = this.options;
    const root = RedisBroadcastModule.forRoot({
      redis: 'redis://localhost',
      app: app?.name ?? 'ops',
      instanceId,
      labels: profile?.labels,
      secretKeys: bug?.hasNoKeys ? undefined : secretKeys,
    });
    // The last provider of a token wins.
    root.providers.push({ provide: BACKEND, inject: [Settings, HealthState], useFactory: this.connect });
    const holder = app && this.newHolder();
    const imports = holder ? [root, RedisBroadcastModule.forFeature({ key: KEY, ...this.optionsOf(holder) })] : [root];
    const listener = { provide: DecoratedListener, useValue: new DecoratedListener(this) };
    const providers: Provider[] = app?.applies === 'by decorator' ? [listener] : [];
    if (holdsIdle) providers.push({ provide: IDLE, inject: [ConfigStore], useFactory: openIdle });
    const module = { module: AppModule, imports, providers };
    this.context = await NestFactory.createApplicationContext(module, { abortOnError: false });
    if (holdsIdle) this.idle = this.context.get(IDLE);
    holder?.onOpened(withBug(this.context.get(getDocumentToken(KEY)), bug));
  }

  private readonly connect = async (settings: Settings, health: HealthState) => {
    const backend = (this.backend = simulatedBackend(this.world, this.process, settings, health));
    this.options.bug?.stores?.(backend);
    await Promise.all(this.links.map((link) => link.open()));
    return backend;
  };

  private newHolder() {
    const { instanceId, app, profile } = this.options;
    const exit = (causedBy: string) => {
      const { now, faults } = this.world.history;
      faults.push({ at: now, until: now, recoveryMs: RECOVERY_MS.reconnect, causedBy });
      this.end(`is ended by ${causedBy}`);
    };
    const parts = [this.world, this.life, instanceId, app, exit] as const;
    return (this.holder = profile ? new LayeredHolder(profile, ...parts) : new Holder(...parts));
  }

  private optionsOf(holder: Holder) {
    return this.options.bug?.options?.(holder.options) ?? holder.options;
  }
}
