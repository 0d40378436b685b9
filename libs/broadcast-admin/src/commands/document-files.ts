// Documents as files, each named after its key.
import { readdir, stat } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { unescape } from 'node:querystring';
import { Secrets } from '#secrets';
import type { DocumentValue } from '../contract/api.js';
import { AdminError, refusal } from '../contract/problem.js';
import { DOCUMENT_LIMITS } from '../contract/text/limits.js';
import type { Format } from '../contract/text/read.js';
import { parseValue } from '../parsing/value-parser.js';
import { readFileBytes } from './shared/files.js';
import { warnOf } from './terminal/output.js';

const LARGEST_FILE = { most: 128 * 1024 * 1024, name: 'the limit of a file' };

const FORMATS = new Map<string, Format>([
  ['.json', 'json'],
  ['.jsonc', 'json'],
  ['.yml', 'yaml'],
  ['.yaml', 'yaml'],
]);

/** In a folder, such a file was meant to be applied. A README or a script was not. */
const OTHER_FORMAT = /\.(?:properties|toml|ini|env|xml|json5|hjson|hcl|conf|cfg)$/i;

export interface DocumentFile {
  key: string;
  value: unknown;
}

/** Nothing for a name without an extension, such as that of a pipe. */
export function formatOfFile(file: string): Format | undefined {
  const extension = (OTHER_FORMAT.exec(file)?.[0] ?? extname(file)).toLowerCase();
  if (extension === '' || FORMATS.has(extension)) return FORMATS.get(extension);
  throw refusal(415, `${file}: A ${extension} file cannot be read. Use .json, .jsonc, .yml or .yaml.`);
}

/** A name that any file system takes, and that stands for this key alone even where letter case does not count. */
export function fileNameOf(key: string, format: Format, isCaseSignificant: boolean): string {
  const escape = (text: string): string => Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&');
  const unsafe = isCaseSignificant ? /^\.|[%/\\:*?"<>|\p{Cc}\p{Lu}]/gu : /^\.|[%/\\:*?"<>|\p{Cc}]/gu;
  return key.replace(unsafe, escape) + (format === 'json' ? '.json' : '.yml');
}

/** The path of each document's file, by key, in the order of their names. */
export async function filesIn(folder: string): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  for (const name of (await readdir(folder)).filter((name) => !name.startsWith('.')).sort()) {
    const [file, extension] = [join(folder, name), extname(name)];
    if (!FORMATS.has(extension.toLowerCase()) && !OTHER_FORMAT.test(name)) continue;
    const key = unescape(name.slice(0, -extension.length));
    if (files.has(key)) throw new Error(`${folder} has two files for "${key}".`);
    files.set(key, file);
  }
  return files;
}

/** `KEY FILE`, or a folder. */
export async function readDocuments(keyOrFolder: string, file?: string): Promise<DocumentFile[]> {
  if (file !== undefined) return [{ key: keyOrFolder, value: await readValueFile(file) }];
  const isFolder = (await stat(keyOrFolder).catch(() => undefined))?.isDirectory();
  if (!isFolder) throw new Error(`${keyOrFolder} is not a folder. Give a key and a file, or a folder of files.`);

  const documents: DocumentFile[] = [];
  for (const [key, path] of await filesIn(keyOrFolder)) documents.push({ key, value: await readValueFile(path) });
  if (documents.length === 0) throw new Error(`${keyOrFolder} has no .json, .jsonc, .yaml or .yml file.`);
  return documents;
}

export async function readValueFile(file: string): Promise<unknown> {
  const format = formatOfFile(file);
  const job = { bytes: await readFileBytes(file, LARGEST_FILE), format, limits: DOCUMENT_LIMITS };
  const { value, warnings } = await parseValue(job).catch((error: unknown) => {
    throw error instanceof AdminError
      ? new AdminError({ ...error.problem, detail: `${file}: ${error.message}` })
      : error;
  });
  warnOf(warnings.map((warning) => `${file}: ${warning}`));
  return value;
}

/** What is secret in a document's file, by the rule that its stored value was masked with. */
export const secretsIn = ({ secretRule }: DocumentValue): Secrets => Secrets.of(secretRule);
