// What the requests and responses of Express and Fastify have in common. Answers are sent from here, and not returned
// to Nest, so that an app's own interceptors cannot change their shape.
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { ChangeResult } from '../contract/api.js';
import { ADMIN_MARK } from '../contract/client.js';

export interface HttpRequest {
  method: string;
  originalUrl: string;
  headers: IncomingHttpHeaders;
  params: Record<string, unknown>;
  query: unknown;
  ip?: string;
  /** What the app's own parser made of the body, if that has had it. */
  body?: unknown;
  /** Fastify's. With Express, the request is the stream. */
  raw?: IncomingMessage;
}

export interface HttpResponse {
  status(code: number): unknown;
  header(name: string, value: string): unknown;
  send(body: string | Buffer): unknown;
}

export const streamOf = (request: HttpRequest): IncomingMessage =>
  request.raw ?? (request as unknown as IncomingMessage);

export function headerOf({ headers }: HttpRequest, name: string): string | undefined {
  return headers[name]?.toString().trim() || undefined;
}

export const paramOf = ({ params }: HttpRequest, name: string): string => String(params[name]);

export function send(response: HttpResponse, status: number, headers: object, body: string | Buffer): void {
  const all = { [ADMIN_MARK]: '1', 'cache-control': 'no-store', 'x-content-type-options': 'nosniff', ...headers };
  for (const [name, value] of Object.entries(all)) response.header(name, value);
  response.status(status);
  response.send(body);
}

/** Sends JSON. If what it is `about` is a revision, its id is the `ETag`. */
export function reply(response: HttpResponse, answer: object, { status = 200, about = answer } = {}): void {
  const tag = 'revisionId' in about && { etag: `"${String(about.revisionId)}"` };
  send(response, status, { 'content-type': 'application/json; charset=utf-8', ...tag }, JSON.stringify(answer));
}

/** 200 if every instance has applied it. Else 202: it is stored and the rest will follow, or it is being rolled out. */
export const statusOf = (result: ChangeResult | { converged: boolean }): number =>
  'converged' in result && result.converged ? 200 : 202;
