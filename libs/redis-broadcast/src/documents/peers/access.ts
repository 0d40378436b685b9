import type { DocumentFormat } from '../content/format.js';
import { Outbox } from '../feed/outbox.js';
import type { Layered } from '../layers/own-layers.js';
import { RevisionHistory } from '../record/history.js';
import { Reconciler } from '../record/reconciler.js';
import type { DocumentServices } from '../services.js';
import { Gate } from './gate.js';
import { Peers } from './peers.js';

/** How one instance reaches one document: its record in Redis, and its holders. */
export interface DocumentAccess {
  key: string;
  format: DocumentFormat;
  services: DocumentServices;
  reconciler: Reconciler;
  history: RevisionHistory;
  outbox: Outbox;
  peers: Peers;
  gate: Gate;
}

interface AccessOptions {
  refreshHandler?: string;
  /** Only a holder writes a lost key back, or makes another program's write a revision. */
  holder?: { mayRestore: boolean; review(version: Layered): Promise<string | undefined> };
}

const OPERATOR = {
  mayRestore: false,
  review: () => Promise.reject(new Error('Another program wrote the key, and no holder has taken its value.')),
};

export function accessTo(
  key: string,
  format: DocumentFormat,
  services: DocumentServices,
  { refreshHandler, holder }: AccessOptions,
): DocumentAccess {
  const outbox = new Outbox(key, format, services, holder !== undefined);
  const reconciler = new Reconciler(key, services.documents, format, holder ?? OPERATOR, outbox);
  const history = new RevisionHistory(key, services.connection, services.documents, format);
  const peers = new Peers(key, services, refreshHandler);
  const gate = new Gate(key, holder !== undefined, services, reconciler, peers);
  return { key, format, services, reconciler, history, outbox, peers, gate };
}
