import type { CorsSettings, Route, RouteRequest, RouteTable, Warn } from '../routing/index.js';
import type { Symptom } from './instance-health.js';

/** One server of an `lb://` service. */
export interface ServiceInstance {
  /** `http(s)://host:port` */
  origin: string;
  weight: number;
}

/** Knows the instances of each `lb://` service. */
export interface ServiceResolver {
  /** Must give the same array until the list changes: whose turn it is goes with the array. */
  resolve(name: string): readonly ServiceInstance[] | Promise<readonly ServiceInstance[]>;
}

/** A request that has been answered or abandoned. A WebSocket counts once, at its handshake. */
export interface FinishedRequest {
  /** The `X-Request-Id` that the upstream was sent. */
  requestId: string;
  routeId: string | undefined;
  method: string;
  /** Without the query, which may hold secrets. */
  path: string;
  /** 499 if the client left before there was one. */
  status: number;
  ms: number;
  clientAddress: string;
  error?: string;
}

/** Told once, as the response begins. It is an `error` if its status is 500 or more, it is a fallback's, or the client left first. */
export interface ObservedRequest {
  end(result: 'ok' | 'error' | 'rejection'): void;
}

/** Told of each request once it has been matched. There is no `request` if it could not be read. */
export type RequestObserver = (
  request: RouteRequest | undefined,
  route: Route | undefined,
) => ObservedRequest | undefined;

export interface Timeouts {
  /** For a connection to an upstream, TLS included. */
  connectMs: number;
  /** For an upstream's response headers, and for each pause in a body that has a length. */
  responseMs: number;
  /** For a client's request headers, and for each pause in its sending or reading of a body. */
  clientMs: number;
}

export const DEFAULT_TIMEOUTS: Timeouts = { connectMs: 5000, responseMs: 60_000, clientMs: 60_000 };

/** Active health checks of the instances of `lb://` services. */
export interface ProbeOptions {
  path: string;
  /** The pause between rounds. */
  intervalMs: number;
  timeoutMs: number;
}

/** What a proxy needs from the rest of the gateway. */
export interface ProxyOptions {
  /** The table in force, asked for on each request. Without one the answer is 503. */
  table: () => RouteTable | undefined;
  services: ServiceResolver;
  /** CIDR ranges whose forwarding headers are believed. */
  trustedProxies: readonly string[];
  timeouts?: Partial<Timeouts>;
  /** How many requests may wait for one upstream's response. Default: any number. */
  maxWaiting?: number;
  probes?: ProbeOptions;
  /** Headers to overwrite on every request, before its route's filters. */
  requestHeaders?: (request: RouteRequest) => Record<string, string>;
  /** For routes with no `metadata.cors`, and requests with no route. The first that allows the origin applies. */
  defaultCors?: readonly CorsSettings[];
  observer?: RequestObserver;
  onRequest?: (done: FinishedRequest) => void;
  onWarning?: Warn;
  /** An instance is passed over from now on, or, with no symptom, is back in use. */
  onHealth?: (change: { service: string; origin: string; symptom?: Symptom }) => void;
}
