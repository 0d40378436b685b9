// Virtual time. One task runs at a time, with all the promises that follow from it. No promise passes from one process
// to another, so whatever runs then belongs to that task's process.
import { AsyncResource } from 'node:async_hooks';
import { syncBuiltinESMExports } from 'node:module';
import FakeTimers from '@sinonjs/fake-timers';

export const EPOCH = Date.UTC(2030, 0, 1);
const TIMERS = ['Timeout', 'Interval', 'Immediate'];
/** With this many tasks in one millisecond, something spins. */
const MOST_TASKS_AT_ONCE = 20_000;
const TASKS_PER_TURN = 256;

const realImmediate = setImmediate;

type Task = () => void;

interface Due {
  task: Task;
  owner?: Process;
  isCancelled: boolean;
}

/** What the scheduler knows of an operating system's process. */
export class Process {
  isAlive = true;
  frozenUntil = 0;
  /** What came due while it was frozen. */
  readonly overdue = new Set<Task>();
  /** Runs after each of its tasks. */
  afterTask: Task = () => {};

  constructor(
    readonly name: string,
    /** How far its wall clock is from Redis's. */
    readonly skewMs: number,
  ) {}
}

/** As much of Node's timer as the library uses. */
class Timer {
  isCleared = false;
  private due?: Due;

  constructor(private readonly schedule: () => Due) {}

  refresh() {
    if (this.due) this.due.isCancelled = true;
    this.due = this.schedule();
    return this;
  }

  clear() {
    this.isCleared = this.due.isCancelled = true;
  }

  unref() {
    return this;
  }
}

export class Scheduler {
  /** Whose task is running. Nobody's, for Redis and the scenario. */
  current?: Process;
  private tasksAtOnce = 0;
  private isOver = false;
  private failure?: unknown;
  private readonly clock = FakeTimers.install({
    now: EPOCH,
    toFake: ['Date', 'performance', ...TIMERS.flatMap((kind) => [`set${kind}`, `clear${kind}`])],
  });
  /** By the millisecond. The clock's own queue would take a quarter of a run's time. */
  private readonly due = new Map<number, Due[]>();

  constructor() {
    for (const kind of TIMERS) this.giveTimersToProcesses(kind);
    Date.now = () => this.clock.now + (this.current?.skewMs ?? 0);
    syncBuiltinESMExports();
  }

  /** Milliseconds since the run began. */
  get now() {
    return this.clock.now - EPOCH;
  }

  after(ms: number, task: Task, owner?: Process): Due {
    const [at, due] = [this.now + Math.max(Math.ceil(ms), 0), { task, owner, isCancelled: false }];
    if (!this.due.get(at)?.push(due)) this.due.set(at, [due]);
    return due;
  }

  sleep(ms: number) {
    return new Promise<void>((wake) => this.after(ms, wake));
  }

  freeze(process: Process, ms: number) {
    process.frozenUntil = Math.max(process.frozenUntil, this.now + ms);
    this.after(ms, () => {
      for (const task of process.overdue) this.after(0, task, process);
      process.overdue.clear();
    });
  }

  /** Runs tasks until `scenario` ends, and then gives real time back. */
  async run(scenario: () => Promise<void>) {
    void scenario()
      .catch((error) => (this.failure = error))
      .finally(() => (this.isOver = true));
    // Node settles all promises between one immediate and the next, also within one turn of its loop.
    while (!this.isOver) {
      for (let n = 0; n < TASKS_PER_TURN; n++) realImmediate(this.step);
      await new Promise((done) => realImmediate(done));
    }
    this.clock.uninstall();
    syncBuiltinESMExports();
    if (this.failure) throw this.failure;
  }

  private readonly step = () => {
    if (this.isOver) return;
    try {
      if (this.current?.isAlive) this.current.afterTask();
      this.current = undefined;
      const before = this.now;
      const { owner, task } = this.takeNext();
      this.runAs(owner, task);
      this.tasksAtOnce = this.now === before ? this.tasksAtOnce + 1 : 0;
      if (this.tasksAtOnce > MOST_TASKS_AT_ONCE) throw new Error(`Time stands still in ${this.current?.name}.`);
    } catch (error) {
      [this.failure, this.isOver] = [error, true];
    }
  };

  private takeNext(): Due {
    while (this.due.size > 0) {
      const tasks = this.due.get(this.now);
      const next = tasks?.shift();
      if (next && !next.isCancelled) return next;
      if (next) continue;
      if (tasks) this.due.delete(this.now);
      this.clock.now++;
    }
    throw new Error('The scenario waits, and nothing is due.');
  }

  private runAs(owner: Process | undefined, task: Task) {
    if (owner && !owner.isAlive) return;
    if (owner && this.now < owner.frozenUntil) return void owner.overdue.add(task);
    this.current = owner;
    task();
  }

  /** A timer stops with the process that set it and, as in Node, keeps the `AsyncLocalStorage` that it was set in. */
  private giveTimersToProcesses(kind: string) {
    this.clock[`set${kind}`] = (callback, ...rest) => {
      const [owner, context] = [this.current, new AsyncResource(kind)];
      // Node waits for at least a millisecond, or a loop of short sleeps would never see its deadline.
      const ms = kind === 'Immediate' ? 0 : Math.max(rest.shift() || 1, 1);
      const timer = new Timer(() => this.after(ms, task, owner));
      const task = () => {
        if (timer.isCleared) return;
        if (kind === 'Interval') timer.refresh();
        context.runInAsyncScope(callback, undefined, ...rest);
      };
      return timer.refresh();
    };
    this.clock[`clear${kind}`] = (timer?: Timer) => timer?.clear();
  }
}
