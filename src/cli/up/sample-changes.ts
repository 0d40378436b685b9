import { AdminClient, connectTo, ignoreMissing } from '#admin';

const HOUR_MS = 3_600_000;

/**
 * Leaves an override in force, a rollout on hold and a request waiting, for the console to show. A later start does not
 * repeat what is still there or has been accepted.
 */
export async function makeSampleChanges(url: URL, token: string): Promise<void> {
  const admin = new AdminClient(connectTo({ url, token, changedBy: 'sample', hint: 'Has the sample app stopped?' }));
  const [logging, search, prices] = [admin.document('logging'), admin.document('search'), admin.document('prices')];

  async function override(): Promise<void> {
    if ((await logging.overrides().catch(ignoreMissing))?.overrides.length) return;
    const terms = { to: 'shop:shop-2', forMs: HOUR_MS, reason: 'Tracing slow checkouts' };
    await logging.change({ kind: 'override', override: { values: { level: 'debug' }, ...terms } });
  }

  async function rollOut(): Promise<void> {
    const { revision, rollout } = await search.standing();
    if (revision > 0 || (rollout && rollout.state !== 'aborted')) return;
    const options = { stages: [1], bakeMs: 10_000, manual: true, reason: 'Try the new ranking' };
    await search.change({ kind: 'patch', patch: { ranking: 'personal' } }, options);
  }

  async function request(): Promise<void> {
    if ((await prices.standing()).revision > 0) return;
    await prices.change({ kind: 'patch', patch: { freeShippingFrom: 35 } }, { reason: 'Spring sale' });
  }

  // The fleet is of use without them.
  const warn = ({ message }: Error): void => console.warn(`A sample change was not made: ${message}`);
  await Promise.all([override(), rollOut(), request()].map((change) => change.catch(warn)));
}
