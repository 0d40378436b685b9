import type { RolloutStatus } from 'nestjs-redis-broadcast';
import { createContext } from 'preact';
import { useContext, useMemo } from 'preact/hooks';
import {
  type Convergence,
  convergenceOf,
  type Holder,
  ignoreMissing,
  type Loaded,
  POLL_MS,
  POLLING,
  useLoad,
} from '#admin/console';
import { fileOf } from '../../../admin/clients/gateway-client.js';
import type { GatewayStatus } from '../../../admin/fleet.controller.js';
import type { Discovered } from '../../../admin/settings.controller.js';
import type { WrittenSettings } from '../../../routing/index.js';
import { gateway } from './api.js';
import { type RouteRow, toDiscoveredRows, toRows, withInvalid } from './route-rows.js';

interface Table {
  revisionId: string;
  /** The stored routes. */
  rows: RouteRow[];
  settings: WrittenSettings;
}

/** What the console keeps up to date for all of its views. */
interface Live {
  status: Loaded<GatewayStatus>;
  holders: Loaded<Holder[]>;
  /** Nothing while the instances cannot be read: an old list would claim that all is well. */
  fleet?: Convergence<Holder>;
  /** Of the routes: the one that is under way, or else the last. */
  rollout: Loaded<{ last?: RolloutStatus }>;
  table: Loaded<Table>;
  discovered: Loaded<Discovered>;
  /** The stored routes, and then those that discovery adds. Nothing until both are known. */
  rows?: RouteRow[];
  /** Changes whenever that gateway may send a request elsewhere. */
  routingId: string;
  /** The revision that the gateway behind this page is on. */
  revisionId?: string;
  /** Asks now, without waiting for the next poll. */
  poll: () => void;
}

async function loadTable(): Promise<Table> {
  const { answer, revisionId } = await gateway.routes();
  const { routes, ...settings } = fileOf(answer);
  return { revisionId, rows: toRows(routes), settings };
}

const loadDiscovered = async ({ settings }: Table): Promise<Discovered> =>
  settings.discovery ? gateway.discovery() : { routes: [], withheld: [] };

const loadRollout = async (): Promise<{ last?: RolloutStatus }> => ({
  last: await gateway.revisions('routes').rollout().catch(ignoreMissing),
});

/** Polls the small answers, and reads the table only when its revision has changed. */
export function usePolling(): Live {
  const status = useLoad(() => gateway.status(POLLING), [], { everyMs: POLL_MS });
  const holders = useLoad(() => gateway.instances(POLLING), [], { everyMs: POLL_MS });
  const rollout = useLoad(loadRollout, [], { everyMs: POLL_MS });
  const revisionId = status.data?.routes.revisionId;
  const table = useLoad(status.data && loadTable, [revisionId], { retryMs: POLL_MS });
  const inUse = [status.data?.routes, status.data?.services];
  const routingId = JSON.stringify(inUse.map((document) => [document?.revisionId, document?.candidate]));
  const stored = table.data;
  const discovered = useLoad(stored && (() => loadDiscovered(stored)), [stored, routingId], { retryMs: POLL_MS });

  const errors = status.data?.routes.errors ?? [];
  const added = discovered.data?.routes;
  const rows = useMemo(
    () => stored && added && [...withInvalid(stored.rows, errors), ...toDiscoveredRows(added)],
    [stored, added, errors.join()],
  );
  const fleet = holders.data && !holders.error ? convergenceOf(holders.data, status.data?.routes) : undefined;
  const poll = (): void => [status, holders, rollout].forEach(({ reload }) => reload());
  return { status, holders, fleet, rollout, table, discovered, rows, routingId, revisionId, poll };
}

export const LiveContext = createContext<Live | undefined>(undefined);

export const useLive = (): Live => useContext(LiveContext) as Live;
