// What the admin API, the log and the metrics call the gateway's two documents, whatever their keys are.
import type { RolloutStatus } from 'nestjs-redis-broadcast';

export const DOCUMENT_NAMES = ['routes', 'services'] as const;
export type DocumentName = (typeof DOCUMENT_NAMES)[number];

export type GatewayRollout = RolloutStatus & { document: DocumentName };
