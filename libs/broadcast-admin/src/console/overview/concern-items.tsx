import type { Override, RolloutStatus } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import type { DocumentSummary, Instance } from '../../contract/api.js';
import { formatPath } from '../../contract/values/json.js';
import { diffValues } from '../../contract/values/diff.js';
import { counted, describeTarget, numeral } from '../../contract/words.js';
import { Errors } from '../components/feedback.js';
import { Item } from '../components/items.js';
import { STANDINGS } from '../components/standing.js';
import { Ago } from '../components/time.js';
import { admin, LIST_TIMING, POLL_MS } from '../data/api.js';
import { useDocumentLink } from '../data/document-links.js';
import { linkTo } from '../data/place.js';
import { useLoad } from '../data/requests.js';
import { describeTimeLeft } from '../overrides/timing.js';
import { keysInTrouble } from './concerns.js';

const MOST_NAMED = 3;

const AndMore = ({ of: { length } }: { of: readonly unknown[] }): VNode | null =>
  length > MOST_NAMED ? <small>and {numeral(length - MOST_NAMED)} more</small> : null;

export function InstanceItem({ instance }: { instance: Instance }): VNode {
  const { id, app, status, errors } = instance;
  const { tone, label, meaning } = STANDINGS[status];
  const [link, keys] = [useDocumentLink(), keysInTrouble(instance)];
  return (
    <Item tone={tone} title={<a href={linkTo('fleet', { q: `${app}:${id}` })}>{`${app}:${id}`}</a>} aside={label}>
      {errors.length > 0 ? <Errors errors={errors.slice(0, MOST_NAMED)} /> : <p class="muted">{meaning}</p>}
      <div class="links">
        {keys.slice(0, MOST_NAMED).map((key) => (
          <a href={link(key, 'instances')}>{key}</a>
        ))}
        <AndMore of={keys} />
      </div>
    </Item>
  );
}

export const UnconvergedItem = ({ document: { key, applied, holders } }: { document: DocumentSummary }): VNode => (
  <Item tone="warn" title={<a href={useDocumentLink()(key, 'instances')}>{key}</a>}>
    <p class="muted">
      Its newest revision is applied on {applied} of {counted(holders, 'instance')}.
    </p>
  </Item>
);

const progressOf = ({ state, stage, stages }: RolloutStatus): string =>
  state === 'held' ? 'Waiting to be promoted' : state === 'baking' ? `Stage ${stage} of ${stages.length}` : state;

export function RolloutItem({ document: { key, canaries, holders } }: { document: DocumentSummary }): VNode {
  const rollout = useLoad(() => admin.document(key).rollout(), [], LIST_TIMING).data;
  return (
    <Item
      tone={rollout?.state === 'held' ? 'wait' : 'info'}
      icon="rollout"
      title={<a href={useDocumentLink()(key, 'rollout')}>{key}</a>}
      aside={rollout && progressOf(rollout)}
    >
      {rollout?.changeReason && <q>{rollout.changeReason}</q>}
      {rollout?.waitingFor && <p>{rollout.waitingFor}</p>}
      <small>
        On {canaries} of {counted(holders, 'instance')}
        {rollout && (
          <>
            {' '}
            · <Ago at={rollout.at} /> · {rollout.by}
          </>
        )}
      </small>
    </Item>
  );
}

export function OverriddenItem({ document }: { document: DocumentSummary }): VNode {
  const { key, revisionId, overrides: count = 0 } = document;
  const loaded = useLoad(() => admin.document(key).overrides(), [revisionId, count], { retryMs: POLL_MS });
  const overrides = loaded.data?.overrides.toReversed() ?? [];
  const fieldsOf = ({ values }: Override): string[] => diffValues({}, values).map(({ path }) => formatPath(path));
  return (
    <Item
      tone="info"
      icon="settings"
      title={<a href={useDocumentLink()(key, 'overrides')}>{key}</a>}
      aside={counted(count, 'override')}
    >
      {overrides.slice(0, MOST_NAMED).map((override) => (
        <div key={override.id}>
          <p>
            <code>{fieldsOf(override).join(', ')}</code>{' '}
            <span class="muted">
              for {describeTarget(override)} · {describeTimeLeft(override)}
            </span>
          </p>
          {override.reason && <q>{override.reason}</q>}
        </div>
      ))}
      <AndMore of={overrides} />
    </Item>
  );
}
