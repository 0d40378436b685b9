import { listenerDecorator } from '../discovery/listener.decorator.js';
import type { WorkerOptions } from './types.js';
import { WorkQueue } from './work-queue.js';

/** Makes a method of any provider or controller a worker of `queue`. It gets `(job, context)`. */
export function QueueWorker(queue: string, options?: WorkerOptions): MethodDecorator {
  return listenerDecorator({ provider: WorkQueue, bind: (queues, method) => queues.consume(queue, method, options) });
}
