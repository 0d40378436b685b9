import { integer, nonEmpty, searchRegex, text } from '../definition/values.js';
import { encodePath, joinPath } from '../http/url-text.js';
import { PLACES, template } from '../patterns/template.js';
import type { Append } from '../regex/java-regex.js';
import { defineFilter } from './filter.js';

/** With exactly one leading slash: many upstreams read `//a/b` as the host `a`. */
const rooted = (path: string): string => (path[0] === '/' && path[1] !== '/' ? path : path.replace(/^\/*/, '/'));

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

const encodeTarget = (text: string): string => text.split('?').map(encodePath).join('?');

/**
 * `/api(?<rest>.*)` to `/${rest}` is common, and relies on Spring merging the slashes that it doubles. After a `?` of
 * the replacement, text from the path must stay within one parameter.
 */
const appendToTarget: Append = (target, piece, from) => {
  if (!target.includes('?')) return joinPath(target, piece);
  return target + (from === 'input' ? piece.replace(/[&=+;]/g, encodeURIComponent) : piece);
};

export const rewritePath = defineFilter({
  args: { regexp: searchRegex, replacement: text },
  create({ regexp, replacement }) {
    const replace = regexp.replacer(replacement, encodeTarget, appendToTarget);
    return {
      rewrite(exchange) {
        const target = replace(exchange.path);
        if (target === exchange.path) return;
        const [path = '', ...query] = target.split('?');
        exchange.path = rooted(path);
        if (query.length > 0) exchange.query = [query.join('?'), exchange.query].filter(Boolean).join('&');
      },
    };
  },
});
