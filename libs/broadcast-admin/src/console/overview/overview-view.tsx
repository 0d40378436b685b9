import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { DocumentSummary, Instance } from '../../contract/api.js';
import { counted, numeral } from '../../contract/words.js';
import { RecentActivity } from '../activity/recent-activity.js';
import { Await, Empty } from '../components/feedback.js';
import { FirstFew, ItemsCard } from '../components/items.js';
import { Page } from '../components/page.js';
import { admin, LIST_TIMING } from '../data/api.js';
import { troubledWebhooks, usePending } from '../data/pending.js';
import { linkTo } from '../data/place.js';
import { useLoad } from '../data/requests.js';
import { NoDocuments } from '../documents/documents-view.js';
import { WaitingRequests } from '../requests/waiting-requests.js';
import { WebhookItem } from '../webhooks/webhooks-view.js';
import { InstanceItem, OverriddenItem, RolloutItem, UnconvergedItem } from './concern-items.js';
import { type Concerns, concernsOf } from './concerns.js';
import { Figure } from './figure.js';

const documentsThatAre = (mark: string): string => linkTo('documents', { q: `is:${mark}` });

interface Fleet {
  documents: DocumentSummary[];
  instances: Instance[];
}

async function loadFleet(): Promise<Fleet> {
  const [documents, instances] = await Promise.all([admin.documents(), admin.instances()]);
  return { documents, instances };
}

function Lists({ concerns: { instances, documents, rolling, overridden } }: { concerns: Concerns }): VNode {
  const webhooks = troubledWebhooks(usePending());
  return (
    <>
      {instances.length + documents.length + webhooks.length > 0 && (
        <ItemsCard title="Unhealthy">
          <FirstFew things={instances} href={linkTo('fleet', { q: 'is:unhealthy' })} noun="instance">
            {(instance) => <InstanceItem key={instance.id} instance={instance} />}
          </FirstFew>
          <FirstFew things={documents} href={documentsThatAre('unconverged')} noun="document">
            {(document) => <UnconvergedItem key={document.key} document={document} />}
          </FirstFew>
          {webhooks.map((webhook) => (
            <WebhookItem key={webhook.id} webhook={webhook} />
          ))}
        </ItemsCard>
      )}
      {rolling.length > 0 && (
        <ItemsCard title="Rolling out">
          <FirstFew things={rolling} href={documentsThatAre('rolling')} noun="rollout">
            {(document) => <RolloutItem key={document.key} document={document} />}
          </FirstFew>
        </ItemsCard>
      )}
      {overridden.length > 0 && (
        <ItemsCard title="Overridden">
          <FirstFew things={overridden} href={documentsThatAre('overridden')} noun="document">
            {(document) => <OverriddenItem key={document.key} document={document} />}
          </FirstFew>
        </ItemsCard>
      )}
      <WaitingRequests />
    </>
  );
}

/** Stands in for the lists while all of them are empty. */
function Calm({ fleet: { documents, instances } }: { fleet: Fleet }): VNode {
  if (documents.length === 0) return <NoDocuments />;
  return (
    <div class="card">
      {instances.length === 0 ? (
        <Empty icon="fleet" title="No instance is running" />
      ) : (
        <Empty icon="good" title="Nothing needs attention">
          <p>Every instance runs the newest revision of its documents.</p>
        </Empty>
      )}
    </div>
  );
}

/** The first screen: what is unhealthy, rolling out, overridden or waiting, and what has just changed. */
export function OverviewView(): VNode {
  const loaded = useLoad(loadFleet, [], LIST_TIMING);
  const pending = usePending();
  // Old figures would claim that all is well.
  const fleet = loaded.error ? undefined : loaded.data;
  const concerns = useMemo(() => fleet && concernsOf(fleet.documents, fleet.instances), [fleet]);
  const { requests, webhooks } = pending;
  const unhealthy =
    concerns && webhooks.data && !webhooks.error
      ? concerns.instances.length + concerns.documents.length + troubledWebhooks(pending).length
      : undefined;
  const [rolling, overridden] = [concerns?.rolling.length, concerns?.overridden.length];
  const waiting = requests.error ? undefined : requests.data?.length;
  const figure = (count?: number): string | undefined => (count === undefined ? undefined : numeral(count));
  return (
    <Page
      title="Overview"
      lead={
        fleet && (
          <>
            <a href={linkTo('documents')}>{counted(fleet.documents.length, 'document')}</a> on{' '}
            <a href={linkTo('fleet')}>{counted(fleet.instances.length, 'instance')}</a>
          </>
        )
      }
    >
      <dl class="figures">
        <Figure
          label="Unhealthy"
          tone={unhealthy ? 'bad' : unhealthy === 0 && fleet?.instances.length ? 'good' : undefined}
        >
          {figure(unhealthy)}
        </Figure>
        <Figure label="Rolling out">{figure(rolling)}</Figure>
        <Figure label="Overridden">{figure(overridden)}</Figure>
        <Figure label="To approve" tone={waiting ? 'wait' : undefined}>
          {figure(waiting)}
        </Figure>
      </dl>
      <div class="columns">
        <div class="stack">
          <Await loaded={{ ...loaded, data: concerns }} what="the fleet">
            {(known) => <Lists concerns={known} />}
          </Await>
          {fleet && [unhealthy, rolling, overridden, waiting].every((count) => count === 0) && <Calm fleet={fleet} />}
        </div>
        <RecentActivity />
      </div>
    </Page>
  );
}
