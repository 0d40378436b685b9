import { parseAside, readFileBytes, warnOf } from '#admin';
import { formatOfFile } from '../admin/clients/gateway-client.js';
import { DEFAULT_LIMITS, type FileLimits } from '../route-files/file-text.js';
import { FILE_PARSER } from '../route-files/parse-job.js';
import { firstFew, refuseIfAny } from '../route-files/problems.js';
import type { RouteFile } from '../route-files/route-file.js';
import {
  compileTable,
  describeProblem,
  findWarnings,
  type RouteProblem,
  TableSettings,
  type Vocabulary,
} from '../routing/index.js';
import type { PluginFlags } from './plugin-option.js';

export interface FileFlags {
  profile?: string;
  var?: Record<string, string>;
}

/** The gateway's limits, which the same variables raise here. */
const limits = Object.fromEntries(
  Object.entries(DEFAULT_LIMITS).map(([name, usual]) => [name, Number(process.env[name]) || usual]),
) as FileLimits;

/** Reads a file, or standard input for `-`. */
async function read(file: string, { profile, var: variables }: FileFlags): Promise<RouteFile> {
  const bytes = await readFileBytes(file, { most: limits.MAX_DOCUMENT_BYTES, name: 'MAX_DOCUMENT_BYTES' });
  const content = await parseAside(FILE_PARSER, { bytes, format: formatOfFile(file), profile, variables, limits });
  warnOf(content.warnings);
  return content;
}

function problemsOf({ routes, settings: written = {} }: RouteFile, vocabulary?: Vocabulary): RouteProblem[] {
  const settings = TableSettings.compile(written, { vocabulary });
  if (Array.isArray(settings)) return [...settings, ...compileTable(routes, { vocabulary }).problems];
  return [...compileTable(routes, { vocabulary, settings }).problems];
}

/** The table in a file. Whether it compiles is for the gateway to say, unless the file is refused anyway. */
export async function readTable(file: string, flags: FileFlags): Promise<object> {
  const content = await read(file, flags);
  if (content.mistakes.length > 0) refuseIfAny(content.mistakes, problemsOf(content));
  return { routes: content.routes, ...content.settings };
}

/** Reads a file, and judges its routes as a gateway of this version would. */
export async function checkRoutes(file: string, { plugin, ...flags }: FileFlags & PluginFlags): Promise<unknown[]> {
  const vocabulary = plugin && (await (await import('../plugins/load-plugins.js')).offlineVocabulary(plugin));
  const content = await read(file, flags);
  warnOf(firstFew(findWarnings(content.routes, vocabulary).map(describeProblem)));
  refuseIfAny(content.mistakes, problemsOf(content, vocabulary));
  return content.routes;
}
