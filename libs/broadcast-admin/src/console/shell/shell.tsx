import type { ComponentChildren, ComponentType, VNode } from 'preact';
import { useContext, useEffect, useRef } from 'preact/hooks';
import { Icon, type IconName } from '../components/icon.js';
import { CallerContext } from '../data/api.js';
import { type Pending, usePending } from '../data/pending.js';
import { linkTo, type Place, usePlace } from '../data/place.js';
import { ROOT, signOut, token } from '../data/session.js';

export interface View {
  name: string;
  title: string;
  icon: IconName;
  Content: ComponentType<Place>;
  /** How many things in it need a person. */
  countOf?: (pending: Pending) => number | undefined;
  /** Whether the menu has it while it is not open. Default: always. */
  isListed?: (pending: Pending) => boolean;
}

function Menu({ views, current }: { views: View[]; current: string }): VNode {
  const pending = usePending();
  const listed = views.filter(({ name, isListed }) => name === current || (isListed?.(pending) ?? true));
  return (
    <nav aria-label="Views">
      {listed.map(({ name, title, icon, countOf }) => (
        <a key={name} href={linkTo(name)} aria-current={name === current ? 'page' : undefined}>
          <Icon name={icon} />
          {title}
          {!!countOf?.(pending) && <span class="count">{countOf(pending)}</span>}
        </a>
      ))}
    </nav>
  );
}

interface ShellProps {
  product: string;
  /** The first is where the console opens. */
  views: [View, ...View[]];
  /** Under the links to the views. */
  aside?: ComponentChildren;
  /** Above every view. */
  banner?: ComponentChildren;
}

/** When the element that has the focus is removed, a keyboard's user would have to start again from the top. */
function keepFocus(main: HTMLElement): () => void {
  const observer = new MutationObserver(() => {
    if (document.activeElement !== document.body) return;
    const dialog = [...document.querySelectorAll<HTMLElement>('dialog[open] .dialog-body')].at(-1);
    (dialog ?? main).focus({ preventScroll: true });
  });
  observer.observe(document.body, { childList: true, subtree: true });
  return () => observer.disconnect();
}

/** The frame around the views. */
export function Shell({ product, views, aside, banner }: ShellProps): VNode {
  const { view: wanted, params } = usePlace();
  const { name, title, Content } = views.find((view) => view.name === wanted) ?? views[0];
  const main = useRef<HTMLElement>(null);
  const caller = useContext(CallerContext);

  useEffect(() => keepFocus(main.current as HTMLElement), []);
  useEffect(() => {
    document.title = `${params.key ?? title} · ${product}`;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [name, params.key]);

  return (
    <div class="shell">
      <aside class="sidebar">
        <div class="brand">
          <img src={new URL('console/icon.svg', ROOT).href} alt="" width="26" height="26" />
          {product}
        </div>
        <Menu views={views} current={name} />
        {aside}
        <footer>
          <small>{[caller?.name, caller?.role === 'read' && 'Read-only access'].filter(Boolean).join(' · ')}</small>
          {token() && (
            <button class="quiet" onClick={signOut}>
              <Icon name="leave" />
              Sign out
            </button>
          )}
        </footer>
      </aside>
      <main ref={main} tabIndex={-1}>
        {banner}
        <Content view={name} params={params} />
      </main>
    </div>
  );
}
