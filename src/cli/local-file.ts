import { createReadStream } from 'node:fs';
import readBytes from 'raw-body';
import { DEFAULT_LIMITS, type FileLimits, parseDocuments } from '../route-store/file-text.js';
import { firstFew, Refusal } from '../route-store/refusal.js';
import { routesIn } from '../route-store/route-file.js';
import { compileTable, describeProblem, findWarnings } from '../routing/index.js';
import { warn } from './output.js';

/** The gateway's limits, which the same variables raise here. */
const limits = Object.fromEntries(
  Object.entries(DEFAULT_LIMITS).map(([name, usual]) => [name, Number(process.env[name]) || usual]),
) as FileLimits;

/** The routes in a file, or on standard input for `-`. Whether they are valid is for the gateway to say. */
export async function readRoutes(file: string, profile?: string): Promise<unknown[]> {
  const stream = file === '-' ? process.stdin : createReadStream(file);
  const bytes = await readBytes(stream, { limit: limits.MAX_DOCUMENT_BYTES }).catch((error: readBytes.RawBodyError) => {
    stream.destroy();
    const cause = error.status === 413 ? `it is over MAX_DOCUMENT_BYTES (${error.limit})` : error.message;
    throw new Error(`Cannot read ${file}: ${cause}.`);
  });
  const routes = routesIn(parseDocuments(bytes, 'yaml', limits), profile);
  for (const line of firstFew(findWarnings(routes).map(describeProblem))) warn(`Warning: ${line}`);
  return routes;
}

/** Reads a file, and judges its routes as a gateway of this version would. */
export async function checkRoutes(file: string, profile?: string): Promise<unknown[]> {
  const routes = await readRoutes(file, profile);
  Refusal.ifTooMany(routes, limits.MAX_ROUTES);
  Refusal.ifProblems(compileTable(routes).problems);
  return routes;
}
