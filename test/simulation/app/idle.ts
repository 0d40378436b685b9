// The documents that no app writes. With so many, an instance lets them rest, and sweeps their keys in batches.
import type { ConfigStore, LiveDocument } from 'nestjs-redis-broadcast';
import { INITIAL, type Value } from './value.js';

export const IDLE_KEYS = Array.from({ length: 32 }, (_, n) => `idle:${n}`);

export type IdleDocuments = LiveDocument<Value>[];

export const openIdle = (store: ConfigStore): Promise<IdleDocuments> =>
  Promise.all(IDLE_KEYS.map((key) => store.open(key, { initial: INITIAL })));
