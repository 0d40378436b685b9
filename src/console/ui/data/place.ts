import { useEffect, useState } from 'preact/hooks';

export type View = 'fleet' | 'routes' | 'history' | 'tester' | 'services';

/** A link to a view, and to something in it: a search among the routes, or a revision. */
export const linkTo = (view: View, subject?: string): string =>
  `#/${view}${subject === undefined ? '' : `?${new URLSearchParams({ q: subject })}`}`;

/** Fired on `window` when the address changes, as by the back button. Cancelling it keeps the console where it is. */
export const BEFORE_MOVING = 'beforemoving';

/** What the address bar points at. */
export function usePlace(): { view: string; subject: string } {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const update = ({ oldURL }: HashChangeEvent): void => {
      if (dispatchEvent(new Event(BEFORE_MOVING, { cancelable: true }))) setHash(location.hash);
      else history.pushState(null, '', oldURL);
    };
    setHash(location.hash);
    addEventListener('hashchange', update);
    return () => removeEventListener('hashchange', update);
  }, []);
  const [view = '', query] = hash.slice(2).split('?');
  return { view, subject: new URLSearchParams(query).get('q') ?? '' };
}
