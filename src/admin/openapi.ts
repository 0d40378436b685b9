import {
  answer,
  body,
  call,
  DOCUMENT_PATHS,
  inQuery,
  INSTANCE_PATHS,
  openApiDocument,
  parameters,
  problems,
  publicCall,
  ref,
  waitingCall,
  WRITING,
} from '#admin';
import { DOCUMENT_NAMES } from '../rollouts/document-names.js';
import { SCHEMAS } from './openapi-schemas.js';

const PARAMETERS = {
  document: { ...inQuery('Whose rollout.'), schema: { enum: DOCUMENT_NAMES } },
  replaces: inQuery('The id of a route whose place this one takes, under a new id.'),
};

const changeRoutes = (operationId: string, summary: string, ...takes: string[]): object =>
  waitingCall(operationId, summary, {
    takes: [...WRITING, ...takes],
    preview: 'Preview',
    failures: [404, 409, 412, 413, 422],
  });

const steer = (operationId: string, summary: string, ...takes: string[]): object => ({
  parameters: parameters('document', 'rolloutId', ...takes),
  post: call(operationId, summary, 'GatewayRollout', 400, 403, 409, 503),
});

const PATHS = {
  '/routes': {
    get: call('listRoutes', 'The table in use, with an ETag', 'RouteList', 404),
    put: { ...changeRoutes('replaceRoutes', 'Replace the table'), requestBody: body('RouteFile') },
  },
  '/routes/{id}': {
    parameters: parameters('id'),
    get: call('getRoute', "One route, with the table's ETag", 'Route', 404, 503),
    put: { ...changeRoutes('putRoute', 'Add or replace one route', 'replaces'), requestBody: body('RouteUpdate') },
    delete: changeRoutes('deleteRoute', 'Remove one route'),
  },
  '/settings': {
    get: call('getSettings', "The table's settings, with its ETag", 'Settings', 404, 503),
    put: { ...changeRoutes('replaceSettings', "Replace the table's settings"), requestBody: body('Settings') },
  },
  '/discovery': { get: call('getDiscovery', 'The routes that discovery adds', 'Discovered', 404, 503) },
  '/read-file': {
    post: {
      ...call('readFile', 'The table in a route file, which is not stored', 'ReadFile', 400, 413, 422),
      requestBody: body('FileToRead'),
    },
  },
  '/refresh': { post: waitingCall('refresh', 'Tell every instance to read the table', {}) },
  '/services': {
    get: call('getServices', 'The service document, with an ETag', 'Services', 404, 503),
    put: {
      ...waitingCall('replaceServices', 'Replace the service document', {
        takes: WRITING,
        preview: 'DocumentPreview',
        failures: [409, 412, 413, 415, 422],
      }),
      requestBody: body('Services'),
    },
  },
  ...INSTANCE_PATHS,
  '/rollout': {
    parameters: parameters('document'),
    get: call('getRollout', 'The rollout that is under way, or else the last', 'GatewayRollout', 400, 404, 503),
  },
  '/rollout/promote': steer('promoteRollout', 'Promote the rollout, and wait for its end', 'reason', 'X-Changed-By'),
  '/rollout/abort': steer('abortRollout', 'Abort the rollout, and wait for its end', 'reason', 'X-Changed-By'),
  '/status': { get: call('getStatus', 'What this instance knows of itself', 'Status', 404) },
  '/revisions': { get: call('listRevisions', 'The history, newest first', 'Revisions', 503) },
  '/revisions/{revision}': {
    parameters: parameters('revision', 'diffOnly'),
    get: call('getRevision', 'One revision, with its table and diff', 'Revision', 400, 404, 503),
  },
  '/revisions/{revision}/rollback': {
    parameters: parameters('revision'),
    post: changeRoutes('rollback', "Store a revision's table as a new revision"),
  },
  '/match': {
    post: {
      ...call('match', 'Where a request would go, and why', 'Explanation', 400, 404, 413, 422, 503),
      requestBody: body('Question'),
    },
  },
  ...DOCUMENT_PATHS,
  '/health/live': publicCall('live', 'Liveness', { 200: answer('The process runs.', ref('Health')) }),
  '/health/ready': publicCall('ready', 'Readiness', {
    200: answer('It serves a table.', ref('Health')),
    ...problems(503),
  }),
  '/metrics': publicCall('metrics', 'Prometheus metrics', {
    200: answer('The metrics.', { type: 'string' }, 'text/plain'),
  }),
};

export const gatewayOpenApi = (): object =>
  openApiDocument({ title: 'broadcast-gateway admin API', paths: PATHS, schemas: SCHEMAS, parameters: PARAMETERS });
