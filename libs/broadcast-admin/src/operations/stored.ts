import type { OperatedDocument, StoredValue } from 'nestjs-redis-broadcast';
import { Secrets } from '#secrets';
import type { DocumentValue } from '../contract/api.js';
import { refusal } from '../contract/problem.js';
import { formatPath } from '../contract/values/json.js';

/** Only the holders can decode the text of their own codec, so if it has a secret, all of it is masked. */
export const secretsOf = ({ traits: { secrets, isSearched, hasCodec } }: OperatedDocument): Secrets =>
  Secrets.of({ paths: hasCodec && secrets.length > 0 ? [''] : secrets, search: isSearched, isText: hasCodec });

/** What a caller is told of a document's secrets, and of those that this value has. */
export function describeSecrets(secrets: Secrets, value?: unknown): Pick<DocumentValue, 'secrets' | 'secretRule'> {
  const { rule } = secrets;
  const found = secrets
    .find(value)
    .map(({ path }) => formatPath(path.map((step) => (typeof step === 'number' ? '*' : step))));
  return { secrets: [...new Set([...rule.paths, ...found])], secretRule: rule };
}

export const isAbsent = ({ value, problem }: StoredValue): boolean => value === undefined && problem === undefined;

/** Refuses a key that matches a glob but is no document, such as a session: its secrets would be shown unmasked. */
export async function readStored(key: string, document: OperatedDocument): Promise<StoredValue> {
  const stored = await document.read();
  const isForeign = stored.revision === 0 && stored.problem !== undefined && document.traits.holders.length === 0;
  if (isForeign) throw refusal(404, `"${key}" is not a document: it has no revision, and no holder.`);
  return stored;
}

export function nothingStored(key: string, { traits }: OperatedDocument): Error {
  const hint =
    traits.holders.length > 0
      ? 'Its holders run on their initial value.'
      : 'No running instance holds it. Is the namespace right?';
  return refusal(404, `Nothing is stored as "${key}". ${hint}`);
}
