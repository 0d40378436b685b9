import { listenerDecorator } from '../discovery/listener.decorator.js';
import { Keyspace, type WatchKeyOptions, type WatchOptions } from './keyspace.js';

/** Calls the method with `{ key, event, db }` whenever something happens to a key that matches a glob. */
export function OnKey(patterns: string | readonly string[], options?: WatchKeyOptions): MethodDecorator {
  return listenerDecorator({
    provider: Keyspace,
    bind: (keyspace, method) => keyspace.watchKey(patterns, method, options),
  });
}

/** Calls the method with `{ key, event, db }` for each key that an event, such as `expired`, hits. */
export function OnKeyEvent(events: string | readonly string[], options?: WatchOptions): MethodDecorator {
  return listenerDecorator({
    provider: Keyspace,
    bind: (keyspace, method) => keyspace.watchEvent(events, method, options),
  });
}
