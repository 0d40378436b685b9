import type { VNode } from 'preact';
import {
  admin,
  Await,
  convergenceOf,
  counted,
  Figure,
  hasEnded,
  Holders,
  isUpToDate,
  linkTo,
  Notice,
  numeral,
  Page,
  POLL_MS,
  RecentActivity,
  RefreshButton,
  RolloutNotice,
  TroubledWebhooks,
  useLoad,
  WaitingRequests,
} from '#admin/console';
import { useLive } from '../data/live.js';
import { TableTrouble } from '../routes/notices.js';
import { useRoutes } from '../routes/subject.js';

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

/** The table below is about the routes, so this says what it cannot. */
function ServicesNotice(): VNode | null {
  const key = useLive().status.data?.keys.services;
  const standing = useLoad(key ? () => admin.document(key).standing() : undefined, [key], { everyMs: 2 * POLL_MS });
  if (!standing.data || standing.error) return null;
  const { rollout, instances } = standing.data;
  const behind = convergenceOf(instances, standing.data).instances.filter(
    (instance) => instance.status !== 'lost' && !isUpToDate(instance.standing),
  );
  return (
    <>
      {behind.length > 0 && (
        <Notice tone="warn" title={`The services are not applied on ${counted(behind.length, 'instance')}`}>
          <a href={linkTo('services', { tab: 'instances' })}>See which</a>
        </Notice>
      )}
      {rollout && !hasEnded(rollout) && (
        <Notice tone="info" icon="rollout" title={`A rollout of the services by ${rollout.by} is under way`}>
          <a href={linkTo('services', { tab: 'rollout' })}>Follow it</a>
        </Notice>
      )}
    </>
  );
}

export function FleetView(): VNode {
  const { holders, fleet, rollout } = useLive();
  const subject = useRoutes();
  return (
    <Page
      title="Fleet"
      lead="What each instance is running, updated every second."
      action={<RefreshButton subject={subject} />}
    >
      <TableTrouble />
      <RolloutNotice subject={subject} rollout={rollout.data?.last} />
      <ServicesNotice />
      <Figures />
      <TroubledWebhooks />
      <WaitingRequests />
      <section class="card">
        <header>
          <h2>Instances</h2>
        </header>
        <Await loaded={holders} what="the fleet">
          {() => fleet && <Holders subject={subject} instances={fleet.instances} />}
        </Await>
      </section>
      <RecentActivity />
    </Page>
  );
}
