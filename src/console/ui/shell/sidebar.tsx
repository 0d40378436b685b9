import type { VNode } from 'preact';
import { Icon } from '../components/icon.js';
import { STANDINGS } from '../components/standing.js';
import { linkTo, type View } from '../data/place.js';
import { signOut } from '../data/session.js';
import { useFleet } from '../fleet/use-fleet.js';

const MOST_INSTANCES = 8;

export const TITLES: Record<View, string> = {
  fleet: 'Fleet',
  routes: 'Routes',
  history: 'History',
  tester: 'Tester',
  services: 'Services',
};

/** The fleet in brief, so that a change can be watched landing from any view. Trouble is listed first. */
function Pulse(): VNode | null {
  const { instances } = useFleet();
  if (!instances) return null;
  const sorted = instances.toSorted((a, b) => Number(a.standing === 'applied') - Number(b.standing === 'applied'));
  return (
    <section class="pulse" aria-label="Fleet in brief">
      <h3>Live fleet</h3>
      <ul>
        {sorted.slice(0, MOST_INSTANCES).map(({ id, revision, standing }) => {
          const { tone, label } = STANDINGS[standing];
          return (
            <li class={tone} title={`${id}: ${label}, revision ${revision}`}>
              <Icon name={tone} />
              <span>{id}</span>
              <small>{standing === 'applied' ? `rev ${revision}` : label}</small>
            </li>
          );
        })}
      </ul>
      {instances.length > MOST_INSTANCES && <small>and {instances.length - MOST_INSTANCES} more</small>}
    </section>
  );
}

export const Sidebar = ({ current }: { current: View }): VNode => (
  <aside class="sidebar">
    <div class="brand">
      <img src="console/icon.svg" alt="" width="26" height="26" />
      Broadcast Gateway
    </div>
    <nav aria-label="Views">
      {(Object.keys(TITLES) as View[]).map((view) => (
        <a href={linkTo(view)} aria-current={view === current ? 'page' : undefined}>
          <Icon name={view} />
          {TITLES[view]}
        </a>
      ))}
    </nav>
    <Pulse />
    <button class="quiet" onClick={signOut}>
      <Icon name="leave" />
      Sign out
    </button>
  </aside>
);
