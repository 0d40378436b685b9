export { LiveConfigModule, type LiveConfigOptions } from './live-config.module.js';
