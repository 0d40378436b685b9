// Settings that would load and then be dropped or taken as mere text. They are refused only when someone writes them,
// since a stored route that has one serves its traffic all the same.
import { readableSteps } from '../definition/factory.js';
import { type Finding, quoted } from '../definition/problem.js';
import { isRecord, relaxed } from '../definition/values.js';

type Definition = Record<string, unknown>;

const METADATA_KEYS = new Map(['connect-timeout', 'response-timeout', 'cors'].map((key) => [relaxed(key), key]));

/** The names of the groups and variables in a definition's JSON, which its filters may write as `${name}`. */
export function capturedIn(json: string): Set<string | undefined> {
  const captures = json.matchAll(/\(\?<(\w+)>|(?<!\$)\{\*?([\w-]+)[:}]/g);
  return new Set([...captures].map(([, group, variable]) => group ?? variable));
}

/** Placeholders are filled in as a file is read. One that is left can only mean something that the route captures. */
function placeholders(definition: Definition, json: string): Finding[] {
  if (!json.includes('${')) return [];
  const captured = capturedIn(json);
  const { id, uri, predicates, filters, metadata } = definition;
  const fields = { id, uri, predicates, filters, 'metadata.cors': isRecord(metadata) ? metadata.cors : undefined };

  return Object.entries(fields).flatMap(([field, value]) =>
    [...JSON.stringify(value ?? '').matchAll(/(?<!\\)\$\{([^}"]{0,200})\}/g)]
      .filter(([, name]) => field !== 'filters' || !captured.has(name))
      .map(([placeholder, name]) => {
        const cause = name?.includes(':')
          ? 'is filled in only in a route file; write the value that it has where Spring runs, which may not be its default'
          : `has no value; write one, or give one with the file, as by --var ${name}=VALUE`;
        return { field, message: `the placeholder ${placeholder} ${cause}` };
      }),
  );
}

/** Finds SpEL. `#{id}` is none, but a `#` before a captured value, and RequestRateLimiter reads `#{@name}` itself. */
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

/** Spring takes all up to the first comma for the breaker's name and drops the rest, so there is no fallback. */
function namedInShortcut(definition: Definition, json: string): Finding[] {
  if (!json.includes('fallbackUri=')) return [];
  const message =
    'the shortcut form has no names, and Spring ignores "fallbackUri=" in it; write CircuitBreaker=name,forward:/path';
  return readableSteps(definition, 'filters')
    .filter(({ name }) => name === 'CircuitBreaker' || name === 'Hystrix')
    .filter(({ args }) => args.some(([, value]) => String(value).startsWith('fallbackUri=')))
    .map(({ field }) => ({ field, message }));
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
    ...namedInShortcut(definition, json),
    ...login(definition),
    ...misspeltMetadata(definition),
  ];
}
