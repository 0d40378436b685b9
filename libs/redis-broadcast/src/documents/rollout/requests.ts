import { channel } from 'node:diagnostics_channel';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { isOwnCall, isProbe } from '../../common/probes.js';
import { Meter } from './meter.js';
import type { Sampling } from './sampling.js';
import type { WorkResult } from './types.js';

const REQUESTS = 'requests';
/** Between rollouts, the record needs no more requests a second than this. */
const WATCHED_A_SECOND = 100;
/** When traffic drops, the pace must not go by the old one for long. */
const MOST_SKIPPED = 24;

const requestStarts = channel('http.server.request.start');

/** A client that gives up before the response begins is an error too. */
export function resultOf({ headersSent, statusCode }: ServerResponse): WorkResult {
  if (!headersSent || statusCode >= 500) return 'error';
  return statusCode >= 400 ? 'rejection' : 'ok';
}

/**
 * Watches the app's HTTP requests, ahead of its middleware and guards. There is one record for all documents, so a request
 * costs the same however many are open. Those with a rollout under way count each request; otherwise a sample is enough.
 */
@Injectable()
export class ObservedRequests implements OnModuleInit, OnApplicationShutdown {
  readonly meter = new Meter();
  private samplings: Sampling[] = [];
  private server?: Server;
  private toSkip = 0;
  private skipped = 0;
  /** Whether each other server of the process leads to this app. */
  private readonly siblings = new WeakMap<Server, boolean>();

  constructor(private readonly host: HttpAdapterHost) {}

  get isServing(): boolean {
    return this.server !== undefined;
  }

  onModuleInit(): void {
    // An application context has no adapter.
    this.server = this.host.httpAdapter?.getHttpServer() as Server | undefined;
    this.server?.prependListener('request', this.onRequest);
    if (this.server) requestStarts.subscribe(this.onAnyRequest);
  }

  onApplicationShutdown(): void {
    this.server?.off('request', this.onRequest);
    requestStarts.unsubscribe(this.onAnyRequest);
  }

  /** Gives the function that ends it. */
  feed(sampling: Sampling): () => void {
    this.samplings = [...this.samplings, sampling];
    return () => void (this.samplings = this.samplings.filter((other) => other !== sampling));
  }

  /** Fastify opens a second server for `localhost`, and an app may open its own round the same handler. */
  private readonly onAnyRequest = (message: unknown): void => {
    const { request, response, server } = message as {
      request: IncomingMessage;
      response: ServerResponse;
      server: Server;
    };
    if (server === this.server) return;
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
    if (this.samplings.length === 0 && this.skipped < this.toSkip) return void this.skipped++;
    const weight = this.skipped + 1;
    this.skipped = 0;
    // At random, so that no rhythm in the requests can hide some kind of them.
    if (this.samplings.length === 0)
      this.toSkip = Math.floor(Math.random() * Math.min((2 * this.meter.pace) / WATCHED_A_SECOND, MOST_SKIPPED));
    if (!isProbe(request)) this.watch(request, response, weight);
  };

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
