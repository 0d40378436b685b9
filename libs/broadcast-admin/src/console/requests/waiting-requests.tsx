import type { VNode } from 'preact';
import { FirstFew, Item, ItemsCard } from '../components/items.js';
import { Ago } from '../components/time.js';
import { usePending } from '../data/pending.js';
import { linkTo } from '../data/place.js';
import { VERBS } from './request-facts.js';

/** In brief, for a first screen. Nothing if none waits. */
export function WaitingRequests(): VNode | null {
  const requests = usePending().requests.data;
  if (!requests?.length) return null;
  return (
    <ItemsCard title="Waiting for approval">
      <FirstFew things={requests} href={linkTo('requests')} noun="request">
        {({ id, key, kind, by, at, reason }) => (
          <Item
            key={id}
            tone="wait"
            title={<a href={linkTo('requests', { id })}>{`${VERBS[kind]} ${key}`}</a>}
            aside={<Ago at={at} />}
          >
            {reason && <q>{reason}</q>}
            <small>{by}</small>
          </Item>
        )}
      </FirstFew>
    </ItemsCard>
  );
}
