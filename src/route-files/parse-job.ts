// The parsing of routes, as jobs that a worker thread can take.
import { AS_WRITTEN, decodeText, type Parser, readValue, warningsAboutYaml } from '#admin';
import { type FileFormat, type FileLimits, parseDocuments, textLimitsOf, withPlainTokens } from './file-text.js';
import { refuseIfTooMany } from './problems.js';
import { type FileOptions, readRouteFile, type RouteFile } from './route-file.js';

interface Job<Format> extends FileOptions {
  bytes: Uint8Array;
  format: Format;
  limits: FileLimits;
}

export const FILE_PARSER: Parser<Job<FileFormat>, RouteFile> = {
  name: 'route file',
  parse({ bytes, format, ...options }) {
    const file = readRouteFile(parseDocuments(bytes, format, options.limits), options);
    refuseIfTooMany(file.routes, options.limits.MAX_ROUTES);
    const aboutYaml = format === 'yaml' ? warningsAboutYaml(withPlainTokens(decodeText(bytes))) : [];
    return { ...file, warnings: [...aboutYaml, ...file.warnings] };
  },
};

export const ROUTE_PARSER: Parser<Job<'json' | 'yaml'>, { value: unknown }> = {
  name: 'route',
  parse: ({ bytes, format, limits }) => ({
    value: readValue(decodeText(bytes), format, textLimitsOf(limits), AS_WRITTEN),
  }),
};
