import { integer } from '../definition/values.js';
import { defineFilter } from './filter.js';

export const stripPrefix = defineFilter({
  args: { parts: integer(0).default(1) },
  create: ({ parts }) => ({
    rewrite(exchange) {
      const kept = exchange.path.split('/').filter(Boolean).slice(parts);
      exchange.path = `/${kept.join('/')}${kept.length > 0 && exchange.path.endsWith('/') ? '/' : ''}`;
    },
  }),
});
