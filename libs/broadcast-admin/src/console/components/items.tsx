import type { ComponentChildren, VNode } from 'preact';
import { numeral } from '../../contract/words.js';
import type { Tone } from './feedback.js';
import { Icon, type IconName } from './icon.js';

interface ItemProps {
  tone: Tone;
  icon?: IconName;
  title: ComponentChildren;
  /** A time or a status, at the end of the title's line. */
  aside?: ComponentChildren;
  children?: ComponentChildren;
}

/** One of a `ul.items`. */
export const Item = ({ tone, icon = tone, title, aside, children }: ItemProps): VNode => (
  <li class={tone}>
    <Icon name={icon} />
    <div>
      <header>
        <span>{title}</span>
        <small>{aside}</small>
      </header>
      {children}
    </div>
  </li>
);

const MOST_SHOWN = 5;

interface FirstFewProps<Thing> {
  things: readonly Thing[];
  /** Where all of them are listed. */
  href: string;
  noun: string;
  children: (thing: Thing) => VNode;
}

/** The items of the first few things, and one that leads to the rest. */
export function FirstFew<Thing>({ things, href, noun, children }: FirstFewProps<Thing>): VNode {
  return (
    <>
      {things.slice(0, MOST_SHOWN).map(children)}
      {things.length > MOST_SHOWN && (
        <li class="rest">
          <a href={href}>
            See all {numeral(things.length)} {noun}s
          </a>
        </li>
      )}
    </>
  );
}

export const ItemsCard = ({ title, children }: { title: string; children: ComponentChildren }): VNode => (
  <section class="card" aria-label={title}>
    <header>
      <h2>{title}</h2>
    </header>
    <ul class="items">{children}</ul>
  </section>
);
