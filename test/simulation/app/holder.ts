import { setTimeout as sleep } from 'node:timers/promises';
import type { DocumentOptions, LiveDocument } from 'nestjs-redis-broadcast';
import type { Holding, Life } from '../history.js';
import { TIMING } from '../timing.js';
import type { World } from '../world/world.js';
import { passwordOf } from './secrets.js';
import { type App, describeValue, effectOn, INITIAL, SCHEMAS, type Value } from './value.js';

const HANG_MS = TIMING.handlerMs + 4000;
const POLICY = { stages: [1], bakeMs: 1000, minSamples: 0 };

/** A careless app puts the secret in its errors, which go to the writer, the log and the feed. */
const quoteOf = ({ password }: Value) => (password ? ` with ${password}` : '');

/** The app's code round one open document. It tells the history of each value that it is given. */
export class Holder {
  readonly holding: Holding;
  document?: LiveDocument<Value>;
  /** What `apply` has left in force, even if it failed half way. */
  applied?: Value;

  constructor(
    protected readonly world: World,
    private readonly life: Life,
    instanceId: string,
    private readonly app: App,
    private readonly exit: (write: string) => void,
  ) {
    const times = { openingAt: world.scheduler.now, openedAt: Infinity, closingAt: Infinity, closedAt: Infinity };
    this.holding = { life, instanceId, app, ...times, applies: [], uses: [] };
    world.history.holdings.push(this.holding);
  }

  get isOpen() {
    return this.document !== undefined && this.holding.closingAt === Infinity;
  }

  get options(): DocumentOptions<Value> {
    const { name, hasCheck, applies, hasPolicy } = this.app;
    return {
      schema: SCHEMAS[name],
      initial: this.world.history.isSealed ? { ...INITIAL, password: passwordOf(INITIAL.write) } : INITIAL,
      ...(hasCheck && { check: (value) => this.check(value) }),
      ...(applies === 'by option' && { apply: (value) => this.apply(value) }),
      ...(hasPolicy && { rollout: POLICY }),
    };
  }

  onOpened(document: LiveDocument<Value>) {
    this.document = document;
    this.holding.openedAt = this.world.scheduler.now;
    document.changes$.subscribe((value) => this.noteUse(value));
    this.noteUse();
  }

  noteUse(value = this.document?.value) {
    if (!value || this.life.endedAt < Infinity) return;
    const {
      status: { candidate },
      stableValue: stable,
    } = this.document;
    const last = this.holding.uses.at(-1);
    if (value.write === last?.value.write && stable.write === last.stable.write && candidate === last.candidate) return;
    const text = `uses ${describeValue(value)}${candidate ? ' as a canary' : ''}`;
    this.holding.uses.push({ value, stable, candidate, at: this.world.history.note(this.life.name, text) });
  }

  async apply(value: Value) {
    const { history, network } = this.world;
    if (this.life.endedAt < Infinity) return;
    const effect = effectOn(this.app, value.flaw);
    const ms = effect === 'hangs' ? HANG_MS : (value.slowMs ?? network.pick([0, 0, 3, 20]));
    const at = history.note(this.life.name, `applies ${describeValue(value)}`);
    this.holding.applies.push({ value, at, until: at + ms });
    this.applied = value;
    if (ms > 0) await sleep(ms);
    if (effect === 'exits') return new Promise<void>(() => this.exit(value.write));
    if (effect === 'throws') throw new Error(`apply refuses ${value.write}${quoteOf(value)}`);
    // One that hung ignores its signal, and so spoils whatever has been applied since.
    this.applied = value;
  }

  private async check(value: Value) {
    if (this.world.network.chance(0.3)) await sleep(5);
    if (effectOn(this.app, value.flaw) === 'check') throw new Error(`check refuses ${value.write}${quoteOf(value)}`);
  }
}
