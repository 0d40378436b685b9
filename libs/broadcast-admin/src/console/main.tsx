import { ACTIVITY_VIEW } from './activity/activity-view.js';
import { DocumentsView } from './documents/documents-view.js';
import { FleetView } from './fleet/fleet-view.js';
import { OverviewView } from './overview/overview-view.js';
import { REQUESTS_VIEW } from './requests/requests-view.js';
import { Outage } from './shell/outage.js';
import { Shell, type View } from './shell/shell.js';
import { startConsole } from './shell/start.js';
import { WEBHOOKS_VIEW } from './webhooks/webhooks-view.js';

const PRODUCT = 'Redis Broadcast';

const VIEWS: [View, ...View[]] = [
  { name: 'overview', title: 'Overview', icon: 'overview', Content: OverviewView },
  { name: 'documents', title: 'Documents', icon: 'documents', Content: DocumentsView },
  { name: 'fleet', title: 'Fleet', icon: 'fleet', Content: FleetView },
  ACTIVITY_VIEW,
  REQUESTS_VIEW,
  WEBHOOKS_VIEW,
];

await startConsole({
  product: PRODUCT,
  Console: () => <Shell product={PRODUCT} views={VIEWS} banner={<Outage />} />,
  tokenHint: "Use one of the app's admin tokens.",
  mayHaveGuards: true,
});
