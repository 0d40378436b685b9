export { defineFlags } from './define-flags.js';
export { FlagsProvider } from './flags-provider.js';
export type { Flag, FlagSet } from './flag-set.js';
