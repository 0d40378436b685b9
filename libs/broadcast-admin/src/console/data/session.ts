import { useEffect, useState } from 'preact/hooks';

/** The root of the admin API. This script is in the folder `console` under it, whatever prefix a proxy has added. */
export const ROOT = new URL('..', import.meta.url);

// Fleets behind different path prefixes share an origin, and so its storage.
const KEY = `token:${ROOT.pathname}`;
const changes = new EventTarget();

/** `refused`: there is a token, but the server does not take it. */
type Session = 'none' | 'open' | 'refused';

/** Empty where the app's own guards let the user in, as by a cookie. */
export const token = (): string => sessionStorage.getItem(KEY) ?? '';

let session: Session = token() ? 'open' : 'none';
let visit = 0;

/** Goes up whenever another person may be at the tab. All that is typed or loaded belongs to one visit. */
export const currentVisit = (): number => visit;

function become(next: Session): void {
  session = next;
  changes.dispatchEvent(new Event('change'));
}

/** `isSamePerson` keeps what is on the screen, such as a draft. */
export function signIn(newToken: string, isSamePerson = newToken === token()): void {
  if (!isSamePerson) visit++;
  sessionStorage.setItem(KEY, newToken);
  become('open');
}

export function signOut(): void {
  sessionStorage.removeItem(KEY);
  // The address may hold a search.
  dropHash();
  become('none');
}

const dropHash = (): void => history.replaceState(null, '', location.pathname + location.search);

/** The back button can bring back a page as it was left, before a sign-out on a later page of the tab. */
export function reloadIfSignedOutMeanwhile(): void {
  let tokenWhenLeft: string;
  addEventListener('pagehide', () => (tokenWhenLeft = token()));
  addEventListener('pageshow', ({ persisted }) => {
    if (!persisted || token() === tokenWhenLeft) return;
    become('none');
    // After the draft has gone, so that it does not ask to be kept.
    setTimeout(() => location.reload());
  });
}

export function markRefused(refusedToken: string): void {
  if (refusedToken === token()) become(session === 'none' ? 'none' : 'refused');
}

/** Signs in with `#token=...`, and takes it out of the address bar and the tab's history. */
export function takeTokenFromLink(): void {
  // A token in base64 has plus signs, which do not stand for spaces.
  const linked = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B')).get('token');
  if (linked === null) return;
  dropHash();
  if (linked) signIn(linked);
}

export function useSession(): Session {
  const [seen, see] = useState({ session, visit });
  useEffect(() => {
    const update = (): void =>
      see((old) => (old.session === session && old.visit === visit ? old : { session, visit }));
    update();
    changes.addEventListener('change', update);
    return () => changes.removeEventListener('change', update);
  }, []);
  return seen.session;
}
