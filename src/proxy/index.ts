export type { ProxyOptions, ServiceInstance, ServiceResolver } from './options.js';
export { ProxyServer } from './proxy-server.js';
