// `watch --show-secrets`. A holder sends no secret, so each is taken from the layer in Redis that the holder names.
import { ConfigStore, type Explanation, type OperatedDocument } from 'nestjs-redis-broadcast';
import type { InstanceValue } from 'nestjs-redis-broadcast';
import type { DocumentApi } from '../contract/api.js';
import { layOver, valueAt, withMember } from '../contract/values/json.js';
import { hasMask } from '../contract/values/secrets.js';
import { withProblems } from '../operations/problems.js';
import { namesOfPath } from '../operations/overrides.js';
import { operationsOf, withRedis } from './direct.js';
import { httpTargetOf } from './target.js';
import { warn } from './terminal/output.js';
import type { Reveal } from './watch.js';

export function withSecretsRevealed(
  key: string,
  work: (document: DocumentApi, reveal: Reveal) => Promise<void>,
): Promise<void> {
  if (httpTargetOf(process.env)) throw new Error('The admin API gives no secrets. Set REDIS_URL, and not ADMIN_URL.');
  let lastMasked = '';
  return withRedis(process.env, (app, by) =>
    work(operationsOf(app, by).document(key), (answer) =>
      withProblems(async () => {
        if (!hasMask(answer.value)) return answer.value;
        const { value, masked } = await revealed(answer, await app.get(ConfigStore).operate(key, { sealed: true }));
        if (masked && masked !== lastMasked)
          warn(`Warning: only the holders have the secret at ${masked}, so it stays masked. Store it to share it.`);
        lastMasked = masked;
        return value;
      }),
    ),
  );
}

async function revealed(
  { value, revision, candidate, explanations = [] }: InstanceValue,
  document: OperatedDocument,
): Promise<{ value: unknown; masked: string }> {
  const entry = (candidate ?? revision) ? await document.at(candidate ?? revision) : undefined;
  const stored = entry?.value === undefined ? undefined : document.unseal(entry.value);
  const overrides = new Map(entry?.overrides?.map(({ id, values }) => [id, document.unseal(values)]));

  /** Defaults are not in Redis, so what they give stays as the holder has shown it. */
  const fieldOf = ({ path, winner, hides }: Explanation): unknown =>
    [...hides.toReversed(), ...(winner ? [winner] : [])]
      .map(({ layer, override, value: shown }) => {
        const whole = layer === 'stored' ? stored : override && overrides.get(override.id);
        const own = valueAt(whole, namesOfPath(path));
        return own === undefined ? shown : own;
      })
      .reduce(layOver, undefined);

  const secrets = explanations.filter((field) => hasMask(field.value)).map((one) => ({ ...one, own: fieldOf(one) }));
  const masked = secrets.filter(({ own }) => hasMask(own)).map(({ path }) => path || 'the whole value');
  return {
    value: secrets.reduce((whole, { path, own }) => withMember(whole, namesOfPath(path), own), value),
    masked: masked.join(', '),
  };
}
