import type { FilterFactory } from './filter.js';
import { stripPrefix } from './path.js';

export const FILTERS: Record<string, FilterFactory> = {
  StripPrefix: stripPrefix,
};
