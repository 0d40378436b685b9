import type { RolloutStatus } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { hasEnded } from '../../contract/api.js';
import { counted } from '../../contract/words.js';
import { Await, Badge, Empty, Errors, Notice, type Tone } from '../components/feedback.js';
import { Grounds } from '../components/grounds.js';
import { Ago } from '../components/time.js';
import { useLoad } from '../data/requests.js';
import type { Subject } from '../data/subject.js';
import { Ending, errorsOf, reachOf } from './ending.js';
import { ErrorPlot } from './error-plot.js';
import { Evidence } from './evidence.js';
import { Stages } from './stages.js';
import { SteerDialog, type Steering } from './steer-dialog.js';

const STATES: Record<RolloutStatus['state'], { tone: Tone; label: string }> = {
  checking: { tone: 'wait', label: 'Checking' },
  baking: { tone: 'info', label: 'Baking' },
  held: { tone: 'wait', label: 'Waiting to be promoted' },
  promoted: { tone: 'good', label: 'Promoted' },
  aborted: { tone: 'bad', label: 'Aborted' },
};

interface RolloutProps {
  subject: Subject;
  rollout?: RolloutStatus;
}

function CandidateDiff({ subject, id }: { subject: Subject; id: string }): VNode {
  const loaded = useLoad(async () => ({ diff: await subject.diffOf(id) }), []);
  return (
    <section class="stack" aria-label="The change">
      <h3>The change</h3>
      <Await loaded={loaded} what="the change">
        {({ diff }) => diff ?? <p class="muted">The revision before it is no longer kept, so there is no diff.</p>}
      </Await>
    </section>
  );
}

/** The rollout that is under way, as it happens, or else the last. */
export function Rollout({ subject, rollout }: RolloutProps): VNode {
  const [steering, steer] = useState<Steering>();
  if (!rollout) {
    return (
      <div class="card">
        <Empty icon="rollout" title="No rollout yet">
          <p>When you review a change, choose "Roll out in stages". A few instances then try it before the rest.</p>
        </Empty>
      </div>
    );
  }
  const { id, state, by, at, summary, canaries, stoppedCanaries, instances, evidence, waitingFor } = rollout;
  const tone = state === 'promoted' && reachOf(subject, rollout).tone !== 'good' ? 'warn' : STATES[state].tone;
  return (
    <section class="card" aria-label="Rollout">
      <header>
        <div>
          <h2>
            Rollout of {subject.name} <Badge tone={tone}>{STATES[state].label}</Badge>
          </h2>
          <small>
            {summary && `${summary} · `}
            <Ago at={at} /> · {by}
          </small>
        </div>
        {subject.writable && !hasEnded(rollout) && (
          <div class="actions">
            <button onClick={() => steer({ action: 'abort', id })}>Abort…</button>
            <button class="primary" onClick={() => steer({ action: 'promote', id })}>
              Promote…
            </button>
          </div>
        )}
        {hasEnded(rollout) && rollout.stage > 0 && <a href={subject.link('history', id)}>See the change</a>}
      </header>
      <div class="padded stack roomy">
        {hasEnded(rollout) ? <Ending subject={subject} rollout={rollout} /> : <Errors errors={errorsOf(instances)} />}
        {waitingFor && !hasEnded(rollout) && (
          <Notice tone="wait" title="This stage cannot end yet">
            <p>{waitingFor}</p>
          </Notice>
        )}
        <Grounds reason={rollout.changeReason} approvedBy={rollout.approvedBy} />
        <Stages subject={subject} rollout={rollout} />
        {canaries.length > 0 && (
          <section class="stack" aria-label="Canaries">
            <h3>Canaries</h3>
            <div class="chips">
              {canaries.map((canary) => (
                <code>{canary}</code>
              ))}
            </div>
            {stoppedCanaries.length > 0 && <small>Shut down meanwhile: {stoppedCanaries.join(', ')}.</small>}
          </section>
        )}
        {evidence.length > 0 && (
          <section class="stack">
            <h3>Evidence, by app and signal</h3>
            <Evidence evidence={evidence} />
          </section>
        )}
        <section class="stack">
          <h3>Errors</h3>
          <ErrorPlot rollout={rollout} />
        </section>
        {!hasEnded(rollout) && <CandidateDiff key={id} subject={subject} id={id} />}
      </div>
      {steering && <SteerDialog subject={subject} {...steering} latest={rollout} onClose={() => steer(undefined)} />}
    </section>
  );
}

/** Points at a rollout that is under way, from any other view of its document. */
export const RolloutNotice = ({ subject, rollout }: RolloutProps): VNode | null =>
  rollout && !hasEnded(rollout) ? (
    <Notice tone="info" icon="rollout" title={`A rollout by ${rollout.by} is under way`}>
      <p>
        It is on {counted(rollout.canaries.length, 'instance')} so far. <a href={subject.link('rollout')}>Follow it</a>
      </p>
    </Notice>
  ) : null;
