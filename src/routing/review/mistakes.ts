// Settings that would load and then be dropped or taken as mere text. They are refused only when someone writes them,
// since a stored route that has one serves its traffic all the same.
import { readableSteps } from '../definition/factory.js';
import { type Finding, quoted } from '../definition/problem.js';
import { isRecord, relaxed } from '../definition/values.js';

type Definition = Record<string, unknown>;

const METADATA_KEYS = new Map(['connect-timeout', 'response-timeout', 'cors'].map((key) => [relaxed(key), key]));

/** Spring would fill `${name}` in from its environment. Here it can only mean something that the route captures. */
function placeholders(definition: Definition, json: string): Finding[] {
  if (!json.includes('${')) return [];
  const captures = json.matchAll(/\(\?<(\w+)>|(?<!\$)\{\*?([\w-]+)[:}]/g);
  const captured = new Set([...captures].map(([, group, variable]) => group ?? variable));
  const { id, uri, predicates, filters, metadata } = definition;
  const fields = { id, uri, predicates, filters, 'metadata.cors': isRecord(metadata) ? metadata.cors : undefined };

  return Object.entries(fields).flatMap(([field, value]) =>
    [...JSON.stringify(value ?? '').matchAll(/(?<!\\)\$\{([^}"]{0,200})\}/g)]
      .filter(([, name]) => field !== 'filters' || !captured.has(name))
      .map(([placeholder, name]) => {
        const remedy = name?.includes(':')
          ? 'write the value that it has where Spring runs, which may not be its default'
          : 'write its value';
        return { field, message: `the placeholder ${placeholder} is not filled in here; ${remedy}` };
      }),
  );
}

/** `#{id}` is a sign before a capture, and RequestRateLimiter knows its beans. */
function expressions(definition: Definition, json: string): Finding[] {
  if (!json.includes('#{')) return [];
  return [...readableSteps(definition, 'predicates'), ...readableSteps(definition, 'filters')]
    .filter(({ name }) => name !== 'RequestRateLimiter')
    .flatMap(({ field, args }) =>
      args
        .map(([, value]) => value)
        .filter((value) => typeof value === 'string')
        .filter((value) => /^\s*#\{(?![\w,-]+\})/.test(value))
        .map((value) => ({
          field,
          message: `the SpEL expression ${quoted(value)} is not evaluated here; write its value`,
        })),
    );
}

function login({ uri }: Definition): Finding[] {
  if (typeof uri !== 'string' || !/\/\/[^/?#]*@/.test(uri)) return [];
  const message = 'a user name or password in it is never sent; use SetRequestHeader=Authorization,Basic <base64>';
  return [{ field: 'uri', message }];
}

/** Unlike the names of arguments, these bind in one spelling only, as in Spring. */
function misspeltMetadata({ metadata }: Definition): Finding[] {
  return Object.keys(isRecord(metadata) ? metadata : {}).flatMap((key) => {
    const meant = METADATA_KEYS.get(relaxed(key));
    return meant && meant !== key ? { field: 'metadata', message: `"${key}" has no effect; write "${meant}"` } : [];
  });
}

/** Why a definition should be refused to whoever writes it, besides what the compiler finds. */
export function mistakesIn(definition: Definition): Finding[] {
  const json = JSON.stringify(definition);
  return [
    ...placeholders(definition, json),
    ...expressions(definition, json),
    ...login(definition),
    ...misspeltMetadata(definition),
  ];
}
