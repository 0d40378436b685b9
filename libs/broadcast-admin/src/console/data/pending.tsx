import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { ChangeRequest, WebhookStatus } from '../../contract/api.js';
import { admin, LIST_TIMING } from './api.js';
import { type Loaded, useLoad } from './requests.js';

/** What may need a person, whatever view is open. */
export interface Pending {
  requests: Loaded<ChangeRequest[]>;
  webhooks: Loaded<WebhookStatus[]>;
}

const PendingContext = createContext<Pending | undefined>(undefined);

export function PollPending({ children }: { children: ComponentChildren }): VNode {
  const requests = useLoad(() => admin.requests.list(), [], LIST_TIMING);
  const webhooks = useLoad(() => admin.webhooks(), [], LIST_TIMING);
  return <PendingContext.Provider value={{ requests, webhooks }}>{children}</PendingContext.Provider>;
}

export const usePending = (): Pending => useContext(PendingContext) as Pending;

export const troubledWebhooks = ({ webhooks }: Pending): WebhookStatus[] =>
  webhooks.data?.filter(({ state }) => state !== 'ok') ?? [];
