import { z } from 'zod';
import { flag, integer, list, strictFields, verbatimHeaderValue } from '../definition/values.js';
import { JavaRegex, quote } from '../regex/java-regex.js';
import type { HeaderList } from './header-list.js';
import { Reply } from './reply.js';
import type { RouteRequest } from './route-request.js';

type Names = string | readonly string[];

/** What a route's `metadata.cors` may hold. */
export interface CorsSettings {
  allowedOrigins?: Names;
  allowedOriginPatterns?: Names;
  allowedMethods?: Names;
  allowedHeaders?: Names;
  exposedHeaders?: Names;
  allowCredentials?: boolean;
  maxAge?: number;
}

const normalOrigin = (origin: string): string => origin.replace(/\/$/, '').toLowerCase();

/** `*` is any text; a final `:[80,81]` lists ports, and `:[*]` allows any or none. */
function originPattern(pattern: string): JavaRegex {
  const [, origin = '', ports] = /^(.*?)(?::\[(\*|[\d,]+)\])?$/s.exec(normalOrigin(pattern)) ?? [];
  const port = ports === undefined ? '' : ports === '*' ? '(?::\\d+)?' : `:(?:${ports.replaceAll(',', '|')})`;
  return new JavaRegex(origin.split('*').map(quote).join('.*') + port, 'whole');
}

const names = list(verbatimHeaderValue);

export const corsSchema = strictFields({
  allowedOrigins: list(z.string().transform(normalOrigin)).default([]),
  allowedOriginPatterns: list(z.string().transform(originPattern)).default([]),
  allowedMethods: list(verbatimHeaderValue.transform((method) => method.toUpperCase())).default(['GET', 'HEAD']),
  allowedHeaders: list(z.string().toLowerCase()).default([]),
  exposedHeaders: names.default([]),
  allowCredentials: flag.default(false),
  maxAge: integer(-1).optional(),
}).refine((rule) => !(rule.allowCredentials && rule.allowedOrigins.includes('*')), {
  error: 'allowCredentials cannot go with allowedOrigins "*"; list the origins, or use allowedOriginPatterns',
});

type Rule = z.output<typeof corsSchema>;

const allowsOrigin = (rule: Rule, origin: string): boolean =>
  rule.allowedOrigins.some((allowed) => allowed === '*' || allowed === origin) ||
  rule.allowedOriginPatterns.some((pattern) => pattern.matches(origin));

const EXPOSE = 'Access-Control-Expose-Headers';
const VARY = ['Origin', 'Access-Control-Request-Method', 'Access-Control-Request-Headers'];
const REFUSED = new Reply(403, 'The CORS policy does not allow this origin, method or header.');

/** Decides on cross-origin requests by the first of its rules that allows the origin. */
export class CorsPolicy {
  constructor(private readonly rules: readonly Rule[]) {}

  static of(settings: readonly CorsSettings[]): CorsPolicy {
    return new CorsPolicy(settings.map((rule) => corsSchema.parse(rule)));
  }

  /** Answers a preflight or a forbidden request. Any other request may go on, and its response gets the result. */
  check({ method, headers, host, sender }: RouteRequest): Reply | Record<string, string> {
    const origin = headers.get('origin');
    if (origin === undefined) return {};
    const normal = normalOrigin(origin);
    if (normal === sender.baseUrl.toLowerCase() || normal === `https://${host.toLowerCase()}`) return {};

    const announced = method === 'OPTIONS' ? headers.get('access-control-request-method') : undefined;
    const rule = this.rules.find((candidate) => allowsOrigin(candidate, normal));
    if (!rule?.allowedMethods.some((allowed) => allowed === '*' || allowed === (announced ?? method))) return REFUSED;

    const granted: Record<string, string> = {
      'Access-Control-Allow-Origin': rule.allowedOrigins.includes('*') ? '*' : origin,
    };
    if (rule.allowCredentials) granted['Access-Control-Allow-Credentials'] = 'true';
    if (rule.exposedHeaders.length > 0) granted[EXPOSE] = rule.exposedHeaders.join(', ');
    return announced === undefined ? granted : answerPreflight(rule, announced, headers, granted);
  }

  /** Puts what `check` granted on a response, in place of anything the upstream granted. */
  static apply(granted: Record<string, string>, headers: HeaderList): void {
    headers.remove('access-control-allow-origin');
    headers.remove('access-control-allow-credentials');
    // What the upstream exposes stays exposed.
    for (const [name, value] of Object.entries(granted)) headers[name === EXPOSE ? 'add' : 'set'](name, value);
    const varies = headers
      .all('vary')
      .join()
      .toLowerCase()
      .split(/\s*,\s*/);
    const missing = VARY.filter((name) => !varies.includes(name.toLowerCase()));
    if (missing.length > 0) headers.add('Vary', missing.join(', '));
  }
}

function answerPreflight(rule: Rule, method: string, headers: HeaderList, granted: Record<string, string>): Reply {
  const asked =
    headers
      .all('access-control-request-headers')
      .join()
      .match(/[^\s,]+/g) ?? [];
  const allowed = asked.filter((name) => rule.allowedHeaders.some((one) => one === '*' || one === name.toLowerCase()));
  if (asked.length > 0 && allowed.length === 0) return REFUSED;
  granted['Access-Control-Allow-Methods'] = rule.allowedMethods.includes('*') ? method : rule.allowedMethods.join();
  if (allowed.length > 0) granted['Access-Control-Allow-Headers'] = allowed.join(', ');
  if (rule.maxAge !== undefined) granted['Access-Control-Max-Age'] = String(rule.maxAge);
  return new Reply(200, undefined, { headers: granted });
}
