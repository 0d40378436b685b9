export type { Caller, Role, WebhookOptions } from './contract/api.js';
export { BroadcastAdminModule } from './http/admin.module.js';
export type { AdminSettings, BroadcastAdminAsyncOptions, BroadcastAdminOptions } from './http/options.js';
export { BroadcastErrorFilter } from './http/problem.filter.js';
