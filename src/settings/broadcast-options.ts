import type { RedisBroadcastOptions } from 'nestjs-redis-broadcast';
import { profileOf } from './profile.js';
import type { Settings } from './settings.js';

export const APP = 'gateway';

export function broadcastOptions(settings: Settings): RedisBroadcastOptions {
  const { channel, messageCodec } = profileOf(settings);
  return {
    redis: settings.REDIS_URL,
    app: APP,
    instanceId: settings.INSTANCE_ID,
    namespace: settings.NAMESPACE,
    channel,
    codec: messageCodec,
    snapshotDir: settings.DATA_DIR,
    limits: {
      messageBytes: settings.MAX_MESSAGE_BYTES,
      documentBytes: settings.MAX_DOCUMENT_BYTES,
      documentDepth: settings.MAX_DOCUMENT_DEPTH,
      historyRevisions: settings.HISTORY_REVISIONS,
      historyBytes: settings.HISTORY_BYTES,
    },
    timing: {
      heartbeatMs: settings.HEARTBEAT_MS,
      stallMs: settings.STALL_MS,
      commandMs: settings.COMMAND_MS,
      presenceMs: settings.PRESENCE_MS,
      absenceMs: settings.ABSENCE_MS,
    },
  };
}

/** Rewrites a message of the library so that it names the gateway's settings. */
export const inGatewayTerms = (message: string): string =>
  message.replace('limits.documentBytes', 'MAX_DOCUMENT_BYTES').replace('limits.documentDepth', 'MAX_DOCUMENT_DEPTH');
