import type { ComponentChildren, VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { DocumentStanding, DocumentValue } from '../../contract/api.js';
import { convergenceOf, isHeardFrom, isUpToDate } from '../../contract/convergence.js';
import { readOrInitial } from '../../contract/initial.js';
import { ignoreMissing } from '../../contract/problem.js';
import { Differences } from '../changes/diff.js';
import { Unusable } from '../changes/unusable.js';
import { Await, Notice } from '../components/feedback.js';
import { Page } from '../components/page.js';
import { admin, POLL_MS, useMayWrite } from '../data/api.js';
import { linkTo, type Place } from '../data/place.js';
import { useLoad } from '../data/requests.js';
import type { Subject } from '../data/subject.js';
import { Holders, RefreshButton } from '../fleet/holders.js';
import { History } from '../history/history.js';
import { Rollout, RolloutNotice } from '../rollout/rollout.js';
import { draftOf } from './drafts.js';
import { Tally } from './tally.js';
import { type EditorSetup, StoredValue, ValueActions } from './value.js';

const TABS = { value: 'Value', history: 'History', rollout: 'Rollout', instances: 'Instances' };

interface DocumentProps extends EditorSetup {
  documentKey: string;
  place: Place;
  /** The heading, and the name in a sentence. Default: the key. */
  title?: string;
  name?: string;
  isDeletable?: boolean;
  /** Draws the value, in place of its YAML. */
  children?: (stored?: DocumentValue) => ComponentChildren;
}

/** Why the holders cannot use what is stored, and what they run on instead. It is nothing while any of them can. */
function troubleOf(
  { instances }: DocumentStanding,
  stored?: DocumentValue,
): Omit<Parameters<typeof Unusable>[0], 'subject'> {
  const running = instances.filter(isHeardFrom);
  if (running.length === 0 || running.some(({ status }) => status !== 'failed')) {
    return { errors: stored?.problem ? [stored.problem] : [], inUse: stored };
  }
  return { errors: [...new Set(running.flatMap(({ errors }) => errors))], inUse: convergenceOf(running) };
}

/** One document: its value, history, rollout and holders. */
export function DocumentPage(props: DocumentProps): VNode {
  const { documentKey: key, place, title = key, name = key, isDeletable = true, children, ...editorSetup } = props;
  const api = useMemo(() => admin.document(key), [key]);
  const standing = useLoad(() => api.standing(), [], { everyMs: POLL_MS });
  const { revision, revisionId, readOnly, policy, rollout, converged } = standing.data ?? {};
  const read = async (): Promise<{ stored?: DocumentValue }> => ({
    stored: await readOrInitial(api).catch(ignoreMissing),
  });
  const value = useLoad(standing.data && read, [revisionId, converged, !standing.error]);

  const tab = Object.hasOwn(TABS, place.params.tab ?? '') ? place.params.tab : 'value';
  const link = (to: string, id?: string): string =>
    linkTo(place.view, { key: place.params.key, tab: to, revision: id });
  const subject: Subject = {
    name,
    api,
    revisionId,
    policy,
    link,
    isDeletable,
    writable: useMayWrite() && readOnly === false,
    diffOf: async (id) => {
      const { diff } = await api.revision(id, { diffOnly: true });
      return diff && <Differences diff={diff} />;
    },
    draftRollback: (id) => draftOf(api, { kind: 'rollback', revision: id }),
    poll: () => [standing, value].forEach(({ reload }) => reload()),
  };

  // An old list would claim that all is well.
  const fleet = standing.data && !standing.error ? convergenceOf(standing.data.instances, standing.data) : undefined;
  const running = fleet?.instances.filter(({ status }) => status !== 'lost') ?? [];
  const applied = running.filter((instance) => isUpToDate(instance.standing)).length;
  return (
    <Page
      title={title}
      lead={
        fleet && (
          <>
            {revision ? `Revision ${revision}` : 'Nothing stored'}{' '}
            <Tally holders={running.length} applied={applied} lost={fleet.instances.length - running.length} />
          </>
        )
      }
      action={subject.writable && <ValueActions subject={subject} api={api} isStored={!!revision} {...editorSetup} />}
    >
      {readOnly && (
        <Notice tone="info" icon="lock" title="Another program owns this document, so it is read-only here" />
      )}
      {standing.data && <Unusable subject={subject} {...troubleOf(standing.data, value.data?.stored)} />}
      {tab !== 'rollout' && <RolloutNotice subject={subject} rollout={rollout} />}
      <nav class="tabs" aria-label="Parts">
        {Object.entries(TABS).map(([each, label]) => (
          <a href={link(each)} aria-current={each === tab ? 'page' : undefined}>
            {label}
          </a>
        ))}
      </nav>
      <Await loaded={standing} what={name}>
        {() => (
          <>
            {tab === 'value' && (
              <div class="card">
                <Await loaded={value} what="the value">
                  {({ stored }) => children?.(stored) ?? <StoredValue stored={stored} />}
                </Await>
              </div>
            )}
            {tab === 'history' && <History subject={subject} selected={place.params.revision} rollout={rollout} />}
            {tab === 'rollout' && <Rollout subject={subject} rollout={rollout} />}
            {tab === 'instances' && fleet && (
              <section class="card">
                <header>
                  <h2>Holders</h2>
                  <RefreshButton subject={subject} />
                </header>
                <Holders subject={subject} instances={fleet.instances} />
              </section>
            )}
          </>
        )}
      </Await>
    </Page>
  );
}
