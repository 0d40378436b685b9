import { integer, nonEmpty, searchRegex, text } from '../definition/values.js';
import { encodePath } from '../http/url-text.js';
import { PLACES, template } from '../patterns/template.js';
import { defineFilter } from './filter.js';

const rooted = (path: string): string => (path.startsWith('/') ? path : `/${path}`);

export const stripPrefix = defineFilter({
  args: { parts: integer(0).default(1) },
  create: ({ parts }) => ({
    rewrite(exchange) {
      const { path } = exchange;
      let start = 0;
      for (let left = parts; left > 0 && start >= 0; left--) {
        while (path[start] === '/') start++;
        start = path.indexOf('/', start);
      }
      const rest = start < 0 ? '/' : path.slice(start);
      exchange.path = rest.includes('//') ? rest.replace(/\/+/g, '/') : rest;
    },
  }),
});

export const prefixPath = defineFilter({
  args: { prefix: nonEmpty },
  create({ prefix }, { variables }) {
    const expand = template(prefix, PLACES.path, variables);
    return {
      rewrite(exchange) {
        exchange.path = rooted(expand(exchange).replace(/\/$/, '') + exchange.path);
      },
    };
  },
});

export const setPath = defineFilter({
  args: { template: nonEmpty },
  create({ template: source }, { variables }) {
    const expand = template(source.replace(/\?.*/s, ''), PLACES.path, variables);
    return {
      rewrite(exchange) {
        exchange.path = rooted(expand(exchange));
      },
    };
  },
});

export const rewritePath = defineFilter({
  args: { regexp: searchRegex, replacement: text },
  create({ regexp, replacement }) {
    const replace = regexp.replacer(replacement, encodePath);
    return {
      rewrite(exchange) {
        const path = replace(exchange.path);
        // `/api(?<rest>.*)` to `/${rest}` is common, and relies on Spring merging the slashes that it doubles.
        exchange.path = rooted(exchange.path.includes('//') ? path : path.replace(/\/{2,}/g, '/'));
      },
    };
  },
});
