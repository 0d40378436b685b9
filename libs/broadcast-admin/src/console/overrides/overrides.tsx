import type { Override } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { DocumentApi } from '../../contract/api.js';
import { ignoreMissing } from '../../contract/problem.js';
import { toYaml } from '../../contract/text/write.js';
import { layOver } from '../../contract/values/json.js';
import { counted, describeTarget } from '../../contract/words.js';
import { type AppForm, formsOf } from '../changes/form/app-forms.js';
import { ReviewDialog } from '../changes/review-dialog.js';
import { Await, Badge, Empty, Failure, Notice } from '../components/feedback.js';
import { Icon } from '../components/icon.js';
import { Grid } from '../components/page.js';
import { Ago, exactTime } from '../components/time.js';
import { POLL_MS } from '../data/api.js';
import { type Loaded, useAction, useLoad } from '../data/requests.js';
import type { Subject } from '../data/subject.js';
import { draftOf, readForEditing } from '../documents/drafts.js';
import { AddDialog, ExtendDialog } from './override-dialogs.js';
import { describeTimeLeft, hasBegun, isTimed } from './timing.js';

/** Those that have not ended. An end makes no revision, so they are polled while one is timed. */
export function useOverrides(api: DocumentApi, revisionId?: string): Loaded<readonly Override[]> {
  const [polls, setPolls] = useState(false);
  async function read(): Promise<readonly Override[]> {
    const { overrides = [] } = (await api.overrides().catch(ignoreMissing)) ?? {};
    setPolls(overrides.some(isTimed));
    return overrides;
  }
  const timing = polls ? { everyMs: 2 * POLL_MS, isLarge: true } : {};
  return useLoad(revisionId === undefined ? undefined : read, [revisionId, polls], timing);
}

/** Beside the stored value, which is then not all that counts. */
export function OverridesNotice({
  overrides = [],
  link,
}: {
  overrides?: readonly Override[];
  link: string;
}): VNode | null {
  const inForce = overrides.filter(hasBegun).length;
  return inForce > 0 ? (
    <Notice tone="info" title={`${counted(inForce, 'override')} in force`}>
      <p>
        An instance's value may differ from what is stored. <a href={link}>See the overrides</a>
      </p>
    </Notice>
  ) : null;
}

type Action = { kind: 'add'; forms: AppForm[] } | { kind: 'extend' | 'end'; override: Override };

function Row({ override, onAction }: { override: Override; onAction?: (action: Action) => void }): VNode {
  const { values, from, until, by, at, reason } = override;
  const target = describeTarget(override);
  return (
    <tr>
      <th scope="row">
        {target}
        <small>
          {reason && `${reason} · `}
          <Ago at={at} /> · {by}
        </small>
      </th>
      <td>
        <pre class="fields">{toYaml(values)}</pre>
      </td>
      <td>
        <Badge tone={hasBegun(override) ? 'info' : 'wait'}>{describeTimeLeft(override)}</Badge>
        {from && !hasBegun(override) && <small>from {exactTime(from)}</small>}
        {until && <small>until {exactTime(until)}</small>}
      </td>
      {onAction && (
        <td>
          <div class="actions">
            {until && (
              <button
                aria-label={`Extend the override for ${target}`}
                onClick={() => onAction({ kind: 'extend', override })}
              >
                Extend…
              </button>
            )}
            <button aria-label={`End the override for ${target}`} onClick={() => onAction({ kind: 'end', override })}>
              End…
            </button>
          </div>
        </td>
      )}
    </tr>
  );
}

interface OverridesProps {
  subject: Subject;
  api: DocumentApi;
  overrides: Loaded<readonly Override[]>;
}

export function Overrides({ subject, api, overrides }: OverridesProps): VNode {
  const [action, act] = useState<Action>();
  const close = (): void => act(undefined);
  const add = useAction(async () => {
    const { stored, definitions } = await readForEditing(api);
    act({ kind: 'add', forms: formsOf(definitions, ({ defaults }) => layOver(defaults, stored?.value)) });
  });
  const columns = ['For', 'Fields', 'Time', ...(subject.writable ? ['Actions'] : [])];
  return (
    <section class="card" aria-label="Overrides">
      <header>
        <h2>Overrides</h2>
        {subject.writable && (
          <button aria-busy={add.busy} onClick={add.run}>
            <Icon name="plus" />
            Add override
          </button>
        )}
      </header>
      {add.error && <Failure title="Cannot open the editor" error={add.error} />}
      <Await loaded={overrides} what="the overrides">
        {(all) =>
          all.length === 0 ? (
            <Empty icon="settings" title="No overrides">
              <p>An override sets some fields for some instances, or for some time, and leaves what is stored alone.</p>
            </Empty>
          ) : (
            <Grid label="Overrides" class="overrides" columns={columns}>
              {all.toReversed().map((override) => (
                <Row key={override.id} override={override} onAction={subject.writable ? act : undefined} />
              ))}
            </Grid>
          )
        }
      </Await>
      {action?.kind === 'add' && <AddDialog subject={subject} api={api} forms={action.forms} onClose={close} />}
      {action?.kind === 'extend' && (
        <ExtendDialog subject={subject} api={api} override={action.override} onClose={close} />
      )}
      {action?.kind === 'end' && (
        <ReviewDialog
          title={`End the override for ${describeTarget(action.override)}`}
          verb="End override"
          subject={subject}
          propose={() => draftOf(api, { kind: 'removeOverride', id: action.override.id })}
          onCancel={close}
          onDone={close}
        />
      )}
    </section>
  );
}
