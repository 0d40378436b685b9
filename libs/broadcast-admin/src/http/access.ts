import { createHash, timingSafeEqual } from 'node:crypto';
import { unescape } from 'node:querystring';
import { type CanActivate, type ExecutionContext, Injectable } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import type { Caller } from '../contract/api.js';
import { refusal } from '../contract/problem.js';
import { Operations } from '../operations/operations.js';
import { headerOf, type HttpRequest } from './exchange.js';
import type { AdminSettings } from './options.js';

const LONGEST_NAME = 100;

/** Opens a controller or a call to everyone. */
export const Public = Reflector.createDecorator<void, true>({ transform: () => true });

/** Marks a call that changes nothing, although its method is not GET. */
export const OnlyReads = Reflector.createDecorator<void, true>({ transform: () => true });

/** Says who sends a request. Throws for a stranger. */
export abstract class Authenticator {
  abstract identify(request: HttpRequest): Caller | Promise<Caller>;
}

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/** The callers that the option `tokens` names. */
export const namedCallers = (tokens: AdminSettings['tokens'] = {}): (Caller & { token?: string })[] =>
  Object.entries(tokens).map(([name, token]) => ({ name, ...token }));

export class TokenAuthenticator extends Authenticator {
  private readonly known: { digest: Buffer; caller: Caller }[];

  constructor(tokens: (Caller & { token?: string })[]) {
    super();
    this.known = tokens.flatMap(({ token, ...caller }) => (token ? { digest: digest(token), caller } : []));
  }

  identify(request: HttpRequest): Caller {
    const given = digest(/^Bearer +(\S+)$/i.exec(headerOf(request, 'authorization') ?? '')?.[1] ?? '');
    const match = this.known.find((each) => timingSafeEqual(each.digest, given));
    if (!match) throw refusal(401, 'Send the admin token as "Authorization: Bearer <token>".');
    return match.caller;
  }
}

const callers = new WeakMap<HttpRequest, Caller>();

/** For a request that has passed the guard. */
export const callerOf = (request: HttpRequest): Caller => callers.get(request) as Caller;

/** The caller, for the history: the name that they give, the one that is verified, and their address. */
function changedBy(request: HttpRequest): string {
  const claimed = unescape(headerOf(request, 'x-changed-by') ?? '').replace(/\p{Cc}/gu, ' ');
  const names = [[...claimed].slice(0, LONGEST_NAME).join(''), callerOf(request).name].filter(Boolean);
  return `${names.join(' via ') || 'admin'} (${request.ip})`;
}

/** A controller's only way to the operations, so that no call can forget who its caller is. */
export class CallerOperations {
  private readonly operations: Operations;

  constructor(...parts: ConstructorParameters<typeof Operations>) {
    this.operations = new Operations(...parts);
  }

  of(request: HttpRequest): Operations {
    return this.operations.as(callerOf(request), changedBy(request));
  }
}

@Injectable()
export class AccessGuard implements CanActivate {
  constructor(
    private readonly authenticator: Authenticator,
    private readonly reflector: Reflector,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const targets = [context.getHandler(), context.getClass()];
    if (this.reflector.getAllAndOverride(Public, targets)) return true;
    const request = context.switchToHttp().getRequest<HttpRequest>();
    const caller = await this.authenticator.identify(request);
    callers.set(request, caller);
    if (['GET', 'HEAD'].includes(request.method) || this.reflector.getAllAndOverride(OnlyReads, targets)) return true;
    if (caller.role !== 'write') throw refusal(403, 'These credentials can only read.');
    if (isForged(request)) throw refusal(403, 'A change cannot come from a page of another site.');
    return true;
  }
}

/** A browser adds cookies and a Basic login to what any site's page sends. It never adds a bearer token. */
function isForged(request: HttpRequest): boolean {
  if (/^Bearer /i.test(headerOf(request, 'authorization') ?? '')) return false;
  const [site, origin] = [headerOf(request, 'sec-fetch-site'), headerOf(request, 'origin')];
  if (site !== undefined) return site !== 'same-origin';
  // Over plain HTTP, browsers send only the origin.
  return origin !== undefined && URL.parse(origin)?.host !== headerOf(request, 'host');
}
