import { channel } from 'node:diagnostics_channel';
import { type IncomingMessage, Server, type ServerResponse } from 'node:http';
import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { isOwnCall, isProbe } from '../../common/probes.js';
import { Meter } from './meter.js';
import type { Sampling } from './sampling.js';
import type { WorkResult } from './types.js';

const REQUESTS = 'requests';
/** Beyond so many requests a second, a sample is enough. */
const WATCHED_A_SECOND = { usually: 100, inRollout: 2000 };
/** When traffic drops, the pace must not go by the old one for long. */
const LONGEST_STRIDE = 32;

const requestStarts = channel('http.server.request.start');

/** A client that gives up before the response begins is an error too. */
export function resultOf({ headersSent, statusCode }: ServerResponse): WorkResult {
  if (!headersSent || statusCode >= 500) return 'error';
  return statusCode >= 400 ? 'rejection' : 'ok';
}

/**
 * Watches the app's HTTP requests, ahead of its middleware and guards. There is one record for all documents, so a request
 * costs the same however many are open. Only those with a rollout under way count it for themselves.
 */
@Injectable()
export class ObservedRequests implements OnModuleInit, OnApplicationShutdown {
  readonly meter = new Meter();
  private samplings: Sampling[] = [];
  private server?: Server;
  private toSkip = 0;
  private skipped = 0;
  private hasListener = false;
  /** Whether each other server of the process leads to this app. */
  private readonly siblings = new WeakMap<Server, boolean>();

  constructor(private readonly host: HttpAdapterHost) {}

  get isServing(): boolean {
    return this.server !== undefined;
  }

  /** The requests a second that a rollout would count. */
  get pace(): number {
    return this.meter.pace / this.strideFor(WATCHED_A_SECOND.inRollout);
  }

  onModuleInit(): void {
    // An application context has no adapter.
    this.server = this.host.httpAdapter?.getHttpServer() as Server | undefined;
    // Node's channel costs less than a second listener, but does not have HTTP/2.
    this.hasListener = !(this.server instanceof Server);
    if (this.hasListener) this.server?.prependListener('request', this.onRequest);
    if (this.server) requestStarts.subscribe(this.onAnyRequest);
  }

  onApplicationShutdown(): void {
    this.server?.off('request', this.onRequest);
    requestStarts.unsubscribe(this.onAnyRequest);
  }

  /** Gives the function that ends it. */
  feed(sampling: Sampling): () => void {
    this.samplings = [...this.samplings, sampling];
    this.toSkip = 0;
    return () => void (this.samplings = this.samplings.filter((other) => other !== sampling));
  }

  /** Fastify opens a second server for `localhost`, and an app may open its own round the same handler. */
  private readonly onAnyRequest = (message: unknown): void => {
    const { request, response, server } = message as {
      request: IncomingMessage;
      response: ServerResponse;
      server: Server;
    };
    if (server === this.server) return this.hasListener ? undefined : this.onRequest(request, response);
    if (!this.siblings.has(server)) {
      const handlers = this.server?.listeners('request') ?? [];
      this.siblings.set(
        server,
        server.listeners('request').some((handler) => handlers.includes(handler)),
      );
    }
    if (this.siblings.get(server)) this.onRequest(request, response);
  };

  private readonly onRequest = (request: IncomingMessage, response: ServerResponse): void => {
    if (this.skipped < this.toSkip) return void this.skipped++;
    const weight = this.skipped + 1;
    this.skipped = 0;
    const stride = this.strideFor(WATCHED_A_SECOND[this.samplings.length > 0 ? 'inRollout' : 'usually']);
    // At random, so that no rhythm in the requests can hide some kind of them.
    this.toSkip = Math.round(2 * Math.random() * (stride - 1));
    if (!isProbe(request)) this.watch(request, response, weight);
  };

  /** One request in how many is watched. */
  private strideFor(watchedASecond: number): number {
    return Math.min(Math.max(this.meter.pace / watchedASecond, 1), LONGEST_STRIDE);
  }

  private watch(request: IncomingMessage, response: ServerResponse, weight: number): void {
    const { samplings } = this;
    const startedAt = performance.now();
    const pieces = samplings.map((sampling) => sampling.begin(REQUESTS, startedAt, () => peekAt(request, response)));
    response.on('close', () => {
      const now = performance.now();
      const result = isOwnCall(request) ? undefined : resultOf(response);
      if (result) this.meter.add(REQUESTS, result, now - startedAt, now, weight);
      pieces.forEach((piece, n) => samplings[n]?.end(piece, result, now - startedAt));
    });
  }
}

function peekAt(request: IncomingMessage, response: ServerResponse): 'ok' | 'none' | undefined {
  if (isOwnCall(request)) return 'none';
  return resultOf(response) === 'ok' && !response.writableEnded ? 'ok' : undefined;
}
