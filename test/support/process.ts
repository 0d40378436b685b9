import { spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { defer } from './scope.js';

/** Starts a process that ends with the scope. `output` holds both of its streams. */
export function launch(command: string, args: string[], options: SpawnOptions = {}) {
  const child = spawn(command, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options });
  const ended = once(child, 'close').then(([code, signal]) => ({ code, signal }));
  const handle = {
    child,
    ended,
    output: '',
    end(signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal);
      return ended;
    },
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding('utf8').on('data', (text) => (handle.output += text));
  }
  defer(() => handle.end());
  return handle;
}
