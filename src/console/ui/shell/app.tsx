import type { VNode } from 'preact';
import { useCallback, useState } from 'preact/hooks';
import {
  ACTIVITY_VIEW,
  type DocumentLink,
  DocumentLinks,
  Failure,
  hasStatus,
  linkTo,
  Notice,
  REQUESTS_VIEW,
  Shell,
  type View,
  WEBHOOKS_VIEW,
} from '#admin/console';
import { LiveContext, useLive, usePolling } from '../data/live.js';
import { FleetView } from '../fleet/fleet-view.js';
import { HistoryView } from '../routes/history-view.js';
import { RolloutView } from '../routes/rollout-view.js';
import { RoutesView } from '../routes/routes-view.js';
import { ServicesView } from '../services/services-view.js';
import { SettingsView } from '../settings/settings-view.js';
import { LastTried, type TrialForm } from '../tester/last-tried.js';
import { TesterView } from '../tester/tester-view.js';
import { FleetInBrief } from './fleet-in-brief.js';

export const PRODUCT = 'Broadcast Gateway';

const VIEWS: [View, ...View[]] = [
  { name: 'fleet', title: 'Fleet', icon: 'fleet', Content: FleetView },
  { name: 'routes', title: 'Routes', icon: 'routes', Content: RoutesView },
  { name: 'settings', title: 'Settings', icon: 'settings', Content: SettingsView },
  { name: 'history', title: 'History', icon: 'history', Content: HistoryView },
  { name: 'rollout', title: 'Rollout', icon: 'rollout', Content: RolloutView },
  { name: 'tester', title: 'Tester', icon: 'tester', Content: TesterView },
  { name: 'services', title: 'Services', icon: 'services', Content: ServicesView },
  ACTIVITY_VIEW,
  { ...REQUESTS_VIEW, isListed: ({ requests }) => !!requests.data?.length },
  WEBHOOKS_VIEW,
];

/** Trouble that matters whatever the view. */
function Banner(): VNode | null {
  const { data: status, error } = useLive().status;
  if (hasStatus(error, 404)) {
    return (
      <Notice tone="info" icon="lock" title="This token does not cover the routes, which the console needs">
        <p>Sign in with one that does, or use the command line.</p>
      </Notice>
    );
  }
  if (error) {
    return (
      <Failure title="No contact with the gateway" error={error}>
        <p>What you see may be out of date. The console keeps trying.</p>
      </Failure>
    );
  }
  if (status?.redis.status === 'down') {
    return (
      <Notice tone="bad" title="This instance cannot use Redis">
        <p>{status.redis.cause}</p>
        <p>{status.ready && 'It goes on serving its last good routes. '}Nothing can be saved until Redis is back.</p>
      </Notice>
    );
  }
  return status?.services?.state === 'failed' ? (
    <Notice tone="warn" title="The gateways are on their last good services">
      <p>
        What is stored cannot be used. See <a href={linkTo('services')}>Services</a>.
      </p>
    </Notice>
  ) : null;
}

export function GatewayConsole(): VNode {
  const live = usePolling();
  const servicesKey = live.status.data?.keys.services;
  const documentLink = useCallback<DocumentLink>(
    (key, tab, revision) =>
      key === servicesKey ? linkTo('services', { tab, revision }) : linkTo(tab ?? 'routes', { revision }),
    [servicesKey],
  );
  return (
    <LiveContext.Provider value={live}>
      <DocumentLinks.Provider value={documentLink}>
        <LastTried.Provider value={useState<TrialForm>()}>
          <Shell product={PRODUCT} views={VIEWS} aside={<FleetInBrief />} banner={<Banner />} />
        </LastTried.Provider>
      </DocumentLinks.Provider>
    </LiveContext.Provider>
  );
}
