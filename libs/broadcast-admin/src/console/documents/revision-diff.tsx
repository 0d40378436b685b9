import type { VNode } from 'preact';
import type { DocumentApi } from '../../contract/api.js';
import { diffValues } from '../../contract/values/diff.js';
import { canonicalJson } from '../../contract/values/json.js';
import { hasMask } from '../../contract/values/secrets.js';
import { Differences } from '../changes/diff.js';

/** The `initial` of the running holders, each with the apps that have it. */
async function initialsOf(api: DocumentApi): Promise<{ initial: unknown; apps: Set<string> }[]> {
  const { definitions = [] } = await api.describe();
  const sorts = new Map<string, { initial: unknown; apps: Set<string> }>();
  for (const { app, initial } of definitions.filter((each) => each.initial !== undefined)) {
    const id = canonicalJson(initial);
    sorts.set(id, { initial, apps: new Set(sorts.get(id)?.apps).add(app) });
  }
  return [...sorts.values()];
}

/** What a revision changed. With nothing stored before it, that is what differs from the holders' `initial`. */
export async function diffOfRevision(api: DocumentApi, id: string): Promise<VNode | undefined> {
  const { diff } = await api.revision(id, { diffOnly: true });
  const first = diff?.find(({ path, before, ofOverride }) => path.length === 0 && before === undefined && !ofOverride);
  const initials = first ? await initialsOf(api) : [];
  if (!diff || !first || initials.length === 0) return diff && <Differences diff={diff} />;
  return (
    <>
      {initials.map(({ initial, apps }) => (
        <section class="stack">
          <small>
            Nothing was stored before. This compares it with the initial value that {[...apps].join(', ')} now{' '}
            {apps.size > 1 ? 'have' : 'has'}
            {hasMask(initial) && ', but for the secrets'}.
          </small>
          <Differences diff={[...diffValues(initial, first.after), ...diff.filter((other) => other !== first)]} />
        </section>
      ))}
    </>
  );
}
