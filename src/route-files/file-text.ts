// From the bytes of a file or a request body to plain values.
import { getProperties } from 'properties-file';
import { AS_WRITTEN, decodeText, DOCUMENT_LIMITS, hasStatus, type Limits, readJson, readYaml, refusal } from '#admin';
import { DEFAULTS } from '../settings/defaults.js';
import { BOTH_NAMES } from '../settings/names.js';

/** The settings that bound a route file. */
export type FileLimits = Record<'MAX_ROUTES' | 'MAX_DOCUMENT_BYTES' | 'MAX_DOCUMENT_DEPTH', number>;

export type FileFormat = 'yaml' | 'json' | 'properties';

export const DEFAULT_LIMITS: FileLimits = {
  MAX_ROUTES: DEFAULTS.maxRoutes,
  MAX_DOCUMENT_BYTES: DEFAULTS.maxBodyBytes,
  MAX_DOCUMENT_DEPTH: DEFAULTS.maxBodyDepth,
};

/** Far more than a route has, with its predicates, filters and their arguments. */
const VALUES_A_ROUTE = 40;

export function textLimitsOf({ MAX_ROUTES, MAX_DOCUMENT_BYTES, MAX_DOCUMENT_DEPTH }: FileLimits): Limits {
  const most = Math.max(DOCUMENT_LIMITS.values.most, VALUES_A_ROUTE * MAX_ROUTES);
  const values = { most, name: `${BOTH_NAMES.maxRoutes} allows` };
  return {
    bytes: { most: MAX_DOCUMENT_BYTES, name: BOTH_NAMES.maxBodyBytes },
    depth: { most: MAX_DOCUMENT_DEPTH, name: BOTH_NAMES.maxBodyDepth },
    values,
    yamlValues: values,
    keys: DOCUMENT_LIMITS.keys,
  };
}

/** A value that starts with Maven's `@name@`. That is not YAML, but Spring sees the file only after the build. */
const BUILD_TOKEN = /(?<=[:-][ \t]{1,80})@([\w.-]+)@/g;

/** Makes such a text valid YAML, with each line where it was, so that warnings name the right lines. */
export const withPlainTokens = (text: string): string => text.replace(BUILD_TOKEN, '$1');

/** A route's arguments are text, so they are read as they are written. */
function parseYaml(text: string, limits: Limits): unknown[] {
  try {
    return readYaml(text, limits, AS_WRITTEN);
  } catch (error) {
    const withPlaceholders = text.replace(BUILD_TOKEN, '$${$1}');
    if (!hasStatus(error, 400) || withPlaceholders === text) throw error;
    return readYaml(withPlaceholders, limits, AS_WRITTEN);
  }
}

/** Spring starts a new document at `#---`, and trims a value as it converts it. */
function parseProperties(text: string): unknown[] {
  try {
    return text
      .split(/^[#!]---[ \t]*$/m)
      .map((part) =>
        Object.fromEntries(Object.entries(getProperties(part)).map(([key, value]) => [key, value.trim()])),
      );
  } catch (error) {
    throw refusal(400, `Not valid .properties: ${(error as Error).message}`);
  }
}

const READERS: Record<FileFormat, (text: string, limits: Limits) => unknown[]> = {
  json: readJson,
  yaml: parseYaml,
  properties: parseProperties,
};

/** The documents in a text, without the empty ones. YAML covers JSON; `json` is stricter and quicker. */
export const parseDocuments = (bytes: Uint8Array, format: FileFormat, limits: FileLimits): unknown[] =>
  READERS[format](decodeText(bytes), textLimitsOf(limits)).filter((document) => document !== null);
