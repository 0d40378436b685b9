import {
  flag,
  headerName,
  nonEmpty,
  oneOf,
  optional,
  searchRegex,
  text,
  toHeaderBytes,
  verbatimHeaderValue,
  wholeRegex,
  writableHeaderName,
} from '../definition/values.js';
import { PLACES, template } from '../patterns/template.js';
import { defineFilter } from './filter.js';

export const addResponseHeader = defineFilter({
  // Despite its name, `override` appends.
  args: { name: writableHeaderName, value: text, override: flag.default(true) },
  create({ name, value, override }, { variables }) {
    const expand = template(value, PLACES.header, variables);
    return {
      response({ headers }, exchange) {
        if (override) headers.add(name, expand(exchange));
        else if (headers.isBlank(name)) headers.set(name, expand(exchange));
      },
    };
  },
});

export const setResponseHeader = defineFilter({
  args: { name: writableHeaderName, value: text },
  create({ name, value }, { variables }) {
    const expand = template(value, PLACES.header, variables);
    return { response: ({ headers }, exchange) => headers.set(name, expand(exchange)) };
  },
});

export const removeResponseHeader = defineFilter({
  args: { name: headerName },
  create: ({ name }) => ({ response: ({ headers }) => headers.remove(name) }),
});

export const rewriteResponseHeader = defineFilter({
  args: { name: writableHeaderName, regexp: searchRegex, replacement: text },
  create({ name, regexp, replacement }) {
    const replace = regexp.replacer(replacement, toHeaderBytes);
    return { response: ({ headers }) => headers.update(name, (values) => values.map(replace)) };
  },
});

const RETAIN = {
  RETAIN_FIRST: (values: string[]) => values.slice(0, 1),
  RETAIN_LAST: (values: string[]) => values.slice(-1),
  RETAIN_UNIQUE: (values: string[]) => [...new Set(values)],
};

export const dedupeResponseHeader = defineFilter({
  args: {
    name: nonEmpty,
    strategy: oneOf('strategy', ['RETAIN_FIRST', 'RETAIN_LAST', 'RETAIN_UNIQUE']).default('RETAIN_FIRST'),
  },
  create({ name, strategy }) {
    const names = name
      .trim()
      .split(/\s+/)
      .map((one) => headerName.parse(one));
    return {
      response({ headers }) {
        for (const one of names) headers.update(one, RETAIN[strategy]);
      },
    };
  },
});

const ABSOLUTE_URL = /^([^:/?#]+):\/\/[^/?#]+(\/.*)$/s;
const VERSION = /^\/v\d+(?=\/)/;

export const rewriteLocationResponseHeader = defineFilter({
  args: {
    stripVersion: optional(oneOf('mode', ['NEVER_STRIP', 'AS_IN_REQUEST', 'ALWAYS_STRIP'])),
    locationHeaderName: optional(writableHeaderName),
    hostValue: optional(verbatimHeaderValue),
    protocols: optional(wholeRegex),
  },
  aliases: { stripVersionMode: 'stripVersion', protocolsRegex: 'protocols' },
  create({ stripVersion = 'AS_IN_REQUEST', locationHeaderName = 'Location', hostValue, protocols }) {
    const isRewritten = (scheme: string): boolean => protocols?.matches(scheme) ?? /^(https?|ftps?)$/.test(scheme);
    // Later filters may change the path and Host, so they are noted on the way in.
    const seen = new WeakMap<object, { host: string | undefined; strip: boolean }>();
    return {
      request(exchange) {
        const strip = stripVersion === 'AS_IN_REQUEST' ? !VERSION.test(exchange.path) : stripVersion === 'ALWAYS_STRIP';
        seen.set(exchange, { host: hostValue ?? exchange.headers.get('host'), strip });
      },
      response({ headers }, exchange) {
        const { host, strip } = seen.get(exchange) ?? {};
        const [, scheme, path = ''] = ABSOLUTE_URL.exec(headers.get(locationHeaderName) ?? '') ?? [];
        if (!host || !scheme || !isRewritten(scheme)) return;
        headers.set(locationHeaderName, `${scheme}://${host}${strip ? path.replace(VERSION, '') : path}`);
      },
    };
  },
});
