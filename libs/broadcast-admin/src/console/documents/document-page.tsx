import type { ComponentChildren, VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { DocumentStanding, DocumentValue } from '../../contract/api.js';
import { convergenceOf, isHeardFrom, isUpToDate } from '../../contract/convergence.js';
import { readOrInitial } from '../../contract/initial.js';
import { ignoreMissing } from '../../contract/problem.js';
import { Unusable } from '../changes/unusable.js';
import { Await, Notice } from '../components/feedback.js';
import { Page } from '../components/page.js';
import { admin, POLL_MS, useMayWrite } from '../data/api.js';
import { linkTo, type Place } from '../data/place.js';
import { useLoad } from '../data/requests.js';
import type { Subject } from '../data/subject.js';
import { Holders, RefreshButton } from '../fleet/holders.js';
import { History } from '../history/history.js';
import { InstanceChoice, InstanceValue } from '../overrides/instance-value.js';
import { Overrides, OverridesNotice, useOverrides } from '../overrides/overrides.js';
import { Rollout, RolloutNotice } from '../rollout/rollout.js';
import { Deleted } from './deleted.js';
import { draftOf } from './drafts.js';
import { diffOfRevision } from './revision-diff.js';
import { Tally } from './tally.js';
import { type EditorSetup, StoredValue, ValueActions } from './value.js';

const TABS = { value: 'Value', overrides: 'Overrides', history: 'History', rollout: 'Rollout', instances: 'Instances' };

interface DocumentProps extends EditorSetup {
  documentKey: string;
  place: Place;
  /** The heading, and the name in a sentence. Default: the key. */
  title?: string;
  name?: string;
  isDeletable?: boolean;
  /** Every instance has the stored value: there are no defaults, and no overrides. */
  isUniform?: boolean;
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
  const {
    documentKey: key,
    place,
    title = key,
    name = key,
    isDeletable = true,
    isUniform,
    children,
    ...editorSetup
  } = props;
  const api = useMemo(() => admin.document(key), [key]);
  const standing = useLoad(() => api.standing(), [], { everyMs: POLL_MS });
  const { revision, revisionId, readOnly, policy, rollout, converged } = standing.data ?? {};
  const read = async (): Promise<{ stored?: DocumentValue }> => ({
    stored: await readOrInitial(api).catch(ignoreMissing),
  });
  const value = useLoad(standing.data && read, [revisionId, converged, !standing.error]);

  const overrides = useOverrides(api, isUniform ? undefined : revisionId);
  // An old list would claim that all is well.
  const fleet = standing.data && !standing.error ? convergenceOf(standing.data.instances, standing.data) : undefined;
  const holders = standing.data?.instances ?? [];

  const tabs = Object.entries(TABS).filter(([each]) => each !== 'overrides' || !(isUniform ?? readOnly));
  const tab = tabs.some(([each]) => each === place.params.tab) ? place.params.tab : 'value';
  const { as: address, q: query } = place.params;
  const link = (to: string, id?: string): string =>
    linkTo(place.view, { key: place.params.key, tab: to, revision: id });
  const subject: Subject = {
    name,
    api,
    revisionId,
    holders: fleet?.instances,
    policy,
    link,
    isDeletable,
    writable: useMayWrite() && readOnly === false,
    diffOf: (id) => diffOfRevision(api, id),
    draftRollback: (id) => draftOf(api, { kind: 'rollback', revision: id }),
    poll: () => [standing, value].forEach(({ reload }) => reload()),
  };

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
      <Deleted subject={subject} />
      {tab !== 'rollout' && <RolloutNotice subject={subject} rollout={rollout} />}
      <nav class="tabs" aria-label="Parts">
        {tabs.map(([each, label]) => (
          <a href={link(each)} aria-current={each === tab ? 'page' : undefined}>
            {label}
            {each === 'overrides' && !!overrides.data?.length && <span class="tag">{overrides.data.length}</span>}
          </a>
        ))}
      </nav>
      <Await loaded={standing} what={name}>
        {() => (
          <>
            {tab === 'value' && !isUniform && <InstanceChoice holders={holders} chosen={address} />}
            {tab === 'value' && address && (
              <InstanceValue key={address} {...{ api, address, holders, query }} overrides={overrides.data} />
            )}
            {tab === 'value' && !address && <OverridesNotice overrides={overrides.data} link={link('overrides')} />}
            {tab === 'value' && !address && (
              <div class="card">
                <Await loaded={value} what="the value">
                  {({ stored }) => children?.(stored) ?? <StoredValue stored={stored} />}
                </Await>
              </div>
            )}
            {tab === 'overrides' && <Overrides subject={subject} api={api} overrides={overrides} />}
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
