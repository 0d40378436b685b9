import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Failure, Notice } from '../components/feedback.js';
import { LiveContext, usePolling } from '../data/live.js';
import { usePlace, type View } from '../data/place.js';
import { useSession } from '../data/session.js';
import { FleetView } from '../fleet/fleet-view.js';
import { HistoryView } from '../history/history-view.js';
import { RoutesView } from '../routes/routes-view.js';
import { ServicesView } from '../services/services-view.js';
import { TesterView, type TrialForm } from '../tester/tester-view.js';
import { Sidebar, TITLES } from './sidebar.js';
import { SignIn } from './sign-in.js';

function Console(): VNode {
  const live = usePolling();
  const { data: status, error } = live.status;
  const place = usePlace();
  const view = Object.hasOwn(TITLES, place.view) ? (place.view as View) : 'fleet';
  const [tried, setTried] = useState<TrialForm>();
  const main = useRef<HTMLElement>(null);

  useEffect(() => {
    document.title = `${TITLES[view]} · Broadcast Gateway`;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [view]);

  return (
    <LiveContext.Provider value={live}>
      <div class="shell">
        <Sidebar current={view} />
        <main ref={main} tabIndex={-1}>
          {error && (
            <Failure title="No contact with the gateway" error={error}>
              <p>What you see may be out of date. The console keeps trying.</p>
            </Failure>
          )}
          {!error && status?.redis.status === 'down' && (
            <Notice tone="bad" title="This instance cannot use Redis">
              <p>{status.redis.cause}</p>
              <p>
                {status.ready && 'It goes on serving its last good routes. '}Nothing can be saved until Redis is back.
              </p>
            </Notice>
          )}
          {view === 'fleet' && <FleetView />}
          {view === 'routes' && <RoutesView subject={place.subject} />}
          {view === 'history' && <HistoryView subject={place.subject} />}
          {view === 'tester' && <TesterView tried={tried} onTry={setTried} />}
          {view === 'services' && <ServicesView />}
        </main>
      </div>
    </LiveContext.Provider>
  );
}

/** When a token stops working, the console stays under the sign-in form, so that no draft is lost. */
export function App(): VNode {
  const session = useSession();
  return (
    <>
      {session !== 'none' && <Console />}
      {session !== 'open' && <SignIn refused={session === 'refused'} />}
    </>
  );
}
