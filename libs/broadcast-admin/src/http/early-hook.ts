// Runs ahead of the app's body parsers, which would refuse YAML and large documents, round long integers, and read
// the body of a caller who has no token. Only requests for the module's own paths are touched.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { HttpAdapterHost } from '@nestjs/core';
import { markOwnCall } from '#common/probes.js';
import { ORIGINAL_TYPE } from './bodies.js';
import { allowLongNames, type Fastify, type Next } from './fastify.js';

/** A type that no parser of the app's takes. */
const UNREAD = 'application/vnd.broadcast-admin.unread';

/** The module may be at the root, beside the app's own paths. */
const OWN_PATHS = /^(?:documents|broadcasts|instances|caller|console|openapi\.json)(?:[/?]|$)/i;
/** An app may well have others that start like these. */
const OWN_CALLS = /^(?:events|webhooks|requests(?:\/[\da-f]{16}(?:\/approve|\/reject)?)?)(?:\?|$)/i;
const CHANGES = /^(?:(?:documents|broadcasts|instances)\/|requests\/[\da-f]{16}\/(?:approve|reject)(?:\?|$))/i;

/** Matches the start of a URL that is under one of these paths, in which `:name` is any segment. */
function patternOf(roots: string[]): RegExp {
  const segmentOf = (name: string): string => (name.startsWith(':') ? '[^/]+' : name.replace(/\W/g, '\\$&'));
  const sources = roots.map((root) => ['', ...root.split('/').filter(Boolean).map(segmentOf), ''].join('/'));
  // Express takes a path in any letter case.
  return new RegExp(`^(?:${sources.join('|')})`, 'i');
}

/** `rootsOf` gives the paths that the module may be under. They are known only once the app has been set up. */
export function installEarlyHook(host: HttpAdapterHost, rootsOf: () => string[]): void {
  let root: RegExp | undefined;

  /** What follows the module's path in a URL, if that is under it. */
  function restOf(url = ''): string | undefined {
    const [start] = (root ??= patternOf(rootsOf())).exec(url) ?? [];
    return start === undefined ? undefined : url.slice(start.length);
  }

  function prepare(request: IncomingMessage): void {
    const { url, headers, method } = request;
    const rest = restOf(url) ?? '-';
    if (OWN_PATHS.test(rest) || OWN_CALLS.test(rest)) markOwnCall(request);
    if (method === 'GET' || !CHANGES.test(rest)) return;
    headers[ORIGINAL_TYPE] = headers['content-type'] ?? '';
    headers['content-type'] = UNREAD;
  }

  function install(): void {
    const { httpAdapter } = host;
    if (httpAdapter.getType() !== 'fastify') {
      httpAdapter.use((request: IncomingMessage, _: ServerResponse, next: Next) => {
        prepare(request);
        next();
      });
      return;
    }
    const fastify = httpAdapter.getInstance<Fastify>();
    if (!fastify.hasContentTypeParser(UNREAD)) fastify.addContentTypeParser(UNREAD, (_, __, done) => done(null));
    allowLongNames(fastify, (url) => patternOf(rootsOf()).exec(url)?.[0]);
    fastify.addHook('onRequest', ({ raw }, reply, next) => {
      // Fastify has the console's page only at the path without its slash.
      const name = raw.method === 'GET' && restOf(raw.url) === '' && raw.url?.split('/').at(-2);
      if (name) return reply.redirect(`../${name}`);
      prepare(raw);
      next();
    });
  }

  // A testing module gets its adapter later, and an application context never.
  if (host.httpAdapter) install();
  else host.init$?.subscribe(() => host.httpAdapter && install());
}
