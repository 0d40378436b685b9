import { Instance } from '../app/instance.js';
import { KEY_RINGS } from '../app/secrets.js';
import { type App, APPS } from '../app/value.js';
import type { Bug } from '../bugs.js';
import { someDefaults, someLabels } from '../layers/values.js';
import type { World } from '../world/world.js';

const SKEWS_MS = [0, 0, -90_000, 90_000];
const LAYERED_SKEWS_MS = [0, -420_000, -90_000, 90_000, 660_000];

/** A place in a deployment, which one process after another fills. */
interface Slot {
  name: string;
  app?: App;
  starts: number;
  instance?: Instance;
}

/** The apps of a run, as its seed has them written and deployed, and the supervisor that restarts them. */
export class Fleet {
  /** A process that ends is started again only before this time, so that a round can come to rest. */
  restartsUntil = 0;
  private readonly slots: Slot[] = [{ name: 'ops', starts: 0 }];
  private readonly keepsIds: boolean;

  constructor(
    private readonly world: World,
    private readonly hasLayers: boolean,
    private readonly hasIdle: boolean,
    private readonly bug?: Bug,
  ) {
    const { random, history } = world;
    this.keepsIds = random.chance(0.5);
    for (const name of random.chance(0.8) ? APPS : APPS.slice(0, 1)) {
      const applies = random.pick(['by option', 'by option', 'by option', 'by decorator', undefined] as const);
      const app = { name, hasCheck: random.chance(0.5), applies, hasPolicy: random.chance(hasLayers ? 0.2 : 0.05) };
      const size = random.between(1, 3);
      history.note('scenario', `deploys ${size} of ${JSON.stringify(app)}`);
      for (let n = 1; n <= size; n++) this.slots.push({ name: `${name}-${n}`, app, starts: 0 });
    }
  }

  /** With those that are booting or shutting down. */
  get alive() {
    return this.slots.flatMap(({ instance }) => (instance?.process.isAlive ? instance : []));
  }

  get running() {
    return this.alive.filter(({ isRunning }) => isRunning);
  }

  get holders() {
    return this.running.filter(({ holder }) => holder?.isOpen);
  }

  /** Fills every empty slot, and has each closed document opened again. */
  replenish() {
    for (const slot of this.slots) this.world.scheduler.after(this.world.random.between(0, 300), () => this.fill(slot));
    for (const instance of this.running) {
      if (instance.holder?.holding.closedAt < Infinity) void instance.reopenDocument();
    }
  }

  private fill(slot: Slot) {
    if (slot.instance?.process.isAlive) return;
    const { random, scheduler } = this.world;
    const name = `${slot.name}.${++slot.starts}`;
    const onEnded = () => {
      const delayMs = random.scaled(50, 10_000);
      if (scheduler.now + delayMs < this.restartsUntil) scheduler.after(delayMs, () => this.fill(slot));
    };
    const instanceId = this.keepsIds ? slot.name : name;
    const { app } = slot;
    const skewMs = random.pick(this.hasLayers ? LAYERED_SKEWS_MS : SKEWS_MS);
    const profile = app && this.hasLayers ? this.someProfile(name, app.name, instanceId, skewMs) : undefined;
    const secretKeys = this.world.history.isSealed ? random.pick(KEY_RINGS) : undefined;
    // The other app holds the main document too, and does not sweep.
    const holdsIdle = this.hasIdle && app?.name === APPS[0];
    const options = { name, instanceId, app, profile, skewMs, secretKeys, holdsIdle, bug: this.bug, onEnded };
    slot.instance = new Instance(this.world, options);
  }

  private someProfile(name: string, app: string, instanceId: string, skewMs: number) {
    const { random, history } = this.world;
    const labels = someLabels(random);
    history.note(name, `has the labels ${JSON.stringify(labels)}, and a wall clock that is off by ${skewMs} ms`);
    return { app, instanceId, labels, defaults: someDefaults(random, name) };
  }
}
