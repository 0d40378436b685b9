export { BroadcastTestbed, type TestbedOptions } from './testbed.js';
export type { ChannelMessage, PublishedBroadcast, PushedJob } from './records.js';
