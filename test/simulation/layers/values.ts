// The document of a run with layers. It has few fields, so that layers meet, and each text says where it came from.
import { SECRET_MARK } from '../app/secrets.js';
import type { Random } from '../world/random.js';
import { type Fields, over } from './model.js';

export const DEFAULT = 'default';
const SECRET_PATH = 'db.tls.key';
export const PATHS = ['level', 'tags', 'db', 'db.host', 'db.pool', SECRET_PATH];
const LABELS = { region: ['eu', 'us'], tier: ['gold', 'free'] };

/** They differ at every start, as if from a rotated environment variable. */
export function someDefaults(random: Random, process: string): Fields {
  const text = `${DEFAULT} of ${process}`;
  return {
    level: text,
    tags: [text, text],
    db: { host: text, ...(random.chance(0.7) && { pool: text }), tls: { key: SECRET_MARK + text } },
  };
}

export function someLabels(random: Random) {
  const labels = Object.entries(LABELS).filter(() => random.chance(0.7));
  return Object.fromEntries(labels.map(([name, values]) => [name, random.pick(values)]));
}

export function someFields(random: Random, write: string): Fields {
  const fieldAt = (path: string) => {
    const text = path === SECRET_PATH ? SECRET_MARK + write : write;
    const value = path === 'db' || random.chance(0.1) ? null : path === 'tags' ? [text] : text;
    return path.split('.').reduceRight<unknown>((member, name) => ({ [name]: member }), value);
  };
  return Array.from({ length: random.between(1, 3) }, () => fieldAt(random.pick(PATHS))).reduce(over) as Fields;
}

export const mentions = (value: unknown, write: string) => JSON.stringify(value ?? {}).includes(`${write}"`);
