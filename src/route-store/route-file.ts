import { load } from 'js-yaml';
import { Refusal } from './refusal.js';

/** Reads YAML, of which JSON is a subset. */
export function parseYaml(text: string): unknown {
  try {
    return load(text);
  } catch (error) {
    throw new Refusal('unparsable', (error as Error).message);
  }
}

/** Finds the route list in a parsed file. Only an explicit empty list gives an empty table. */
export function routesIn(file: unknown): unknown[] {
  const routes = Array.isArray(file) ? file : (file as { routes?: unknown } | null)?.routes;
  if (!Array.isArray(routes)) throw new Refusal('invalid', 'Expected a list of routes, or { routes: [...] }.');
  return routes;
}
