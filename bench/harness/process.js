import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { defer } from './scope.js';

/** What is measured has one core to itself. The load, the upstream and Redis share the other. */
export const CORES = { subject: 0, rest: 1 };

const PATIENCE_MS = 120_000;
const TICK_MS = 10;
const KEPT_OUTPUT = 4000;

const proc = (pid, file) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** A program that ends with the scenario, along with its children. */
export class Program {
  output = '';

  constructor(command, args, { core, env, cwd, ipc } = {}) {
    const [file, ...rest] = [...(core === undefined ? [] : ['taskset', '-c', core]), command, ...args];
    this.name = [command, ...args].join(' ');
    this.child = spawn(file, rest, {
      cwd,
      env: { PATH: process.env.PATH, NODE_ENV: 'production', ...env },
      stdio: ['ignore', 'pipe', 'pipe', ...(ipc ? ['ipc'] : [])],
      detached: true,
    });
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream.on('data', (text) => (this.output = (this.output + text).slice(-KEPT_OUTPUT)));
    }
    this.ended = once(this.child, 'close');
    defer(() => this.running && process.kill(-this.child.pid, 'SIGKILL'));
  }

  get running() {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  /** User and system time so far, of every thread and child. */
  get cpuMs() {
    const ticks = (pid) => sum(proc(pid, 'stat').split(') ').at(-1).split(' ').slice(11, 15).map(Number));
    return sum(this.#pids.map(ticks)) * TICK_MS;
  }

  /** Resident memory, now and at its highest. */
  get memoryMiB() {
    const read = (field) => Number(new RegExp(`${field}:\\s+(\\d+)`).exec(proc(this.child.pid, 'status'))[1]) / 1024;
    return { now: read('VmRSS'), peak: read('VmHWM') };
  }

  /** Polls until `condition` holds. A throw counts as not yet. */
  async until(condition, pauseMs = 50) {
    const deadline = performance.now() + PATIENCE_MS;
    let cause;
    while (this.running && performance.now() < deadline) {
      try {
        if (await condition()) return;
      } catch (error) {
        cause = error;
      }
      await sleep(pauseMs);
    }
    throw new Error(`Gave up waiting for ${this.name}\n${this.output}`, { cause });
  }

  /** Calls one of the functions that the program gave to `answer`, one call at a time. */
  async ask(name, ...args) {
    this.child.send({ name, args });
    const answered = once(this.child, 'message', { signal: AbortSignal.timeout(PATIENCE_MS) });
    const [reply] = await Promise.race([answered, this.ended.then(() => [])]);
    if (!reply) throw new Error(`${this.name} has ended\n${this.output}`);
    return reply.result;
  }

  get #pids() {
    const { pid } = this.child;
    return [pid, ...proc(pid, `task/${pid}/children`).split(' ').filter(Boolean)];
  }
}

/** The child's side of `Program.ask`. A failure ends the child. */
export function answer(functions) {
  process.on('message', async ({ name, args }) => process.send({ result: await functions[name](...args) }));
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
