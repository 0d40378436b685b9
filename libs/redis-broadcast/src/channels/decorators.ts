import { listenerDecorator } from '../discovery/listener.decorator.js';
import { Channels } from './channels.js';
import type { SubscribeOptions } from './types.js';

/** Calls the method with `(text, { channel })` for each message on one channel or several. */
export function OnChannel(names: string | readonly string[], options?: SubscribeOptions): MethodDecorator {
  return listenerDecorator({
    provider: Channels,
    bind: (channels, method) => channels.subscribe(names, method, options),
  });
}

/** Calls the method with `(text, { channel, pattern })` for each message on a channel that matches a glob. */
export function OnPattern(patterns: string | readonly string[], options?: SubscribeOptions): MethodDecorator {
  return listenerDecorator({
    provider: Channels,
    bind: (channels, method) => channels.psubscribe(patterns, method, options),
  });
}
