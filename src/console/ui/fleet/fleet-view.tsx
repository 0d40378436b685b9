import type { VNode } from 'preact';
import {
  Await,
  Figure,
  Holders,
  isUpToDate,
  numeral,
  Page,
  RefreshButton,
  RevisionList,
  RolloutNotice,
  useHistory,
} from '#admin/console';
import { useLive } from '../data/live.js';
import { TableTrouble } from '../routes/notices.js';
import { useRoutes } from '../routes/subject.js';

const RECENT_CHANGES = 4;

function Figures(): VNode {
  const { status, rows, fleet } = useLive();
  const { revision = status.data?.routes.revision, instances } = fleet ?? {};
  const applied = instances?.filter(({ standing }) => isUpToDate(standing)).length;
  const lost = instances?.filter(({ standing }) => standing === 'lost').length ?? 0;
  const redis = status.error ? undefined : status.data?.redis.status;
  return (
    <dl class="figures">
      <Figure label="Instances applied" tone={instances && (fleet?.converged && lost === 0 ? 'good' : 'warn')}>
        {instances && `${applied} of ${instances.length - lost}${lost > 0 ? `, ${lost} lost` : ''}`}
      </Figure>
      <Figure label="Revision">{status.data && revision}</Figure>
      <Figure label="Routes">{status.data?.ready && rows ? numeral(rows.length) : undefined}</Figure>
      <Figure label="Redis" tone={redis && (redis === 'up' ? 'good' : 'bad')}>
        {redis && (redis === 'up' ? 'Up' : 'Down')}
      </Figure>
    </dl>
  );
}

export function FleetView(): VNode {
  const { holders, fleet, rollout } = useLive();
  const subject = useRoutes();
  const history = useHistory(subject, rollout.data?.last);
  return (
    <Page
      title="Fleet"
      lead="What each instance is running, updated every second."
      action={<RefreshButton subject={subject} />}
    >
      <TableTrouble />
      <RolloutNotice subject={subject} rollout={rollout.data?.last} />
      <Figures />
      <section class="card">
        <header>
          <h2>Instances</h2>
        </header>
        <Await loaded={holders} what="the fleet">
          {() => fleet && <Holders subject={subject} instances={fleet.instances} />}
        </Await>
      </section>
      <section class="card">
        <header>
          <h2>Recent changes</h2>
          <a href={subject.link('history')}>Full history</a>
        </header>
        <Await loaded={history} what="the history">
          {(revisions) => <RevisionList subject={subject} revisions={revisions.slice(0, RECENT_CHANGES)} />}
        </Await>
      </section>
    </Page>
  );
}
