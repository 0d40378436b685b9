import { answer, body, call, inPath, inQuery, openApiDocument, parameters, problems, ref } from './builder.js';
import { waitingCall, WRITING } from './builder.js';
import { DOCUMENT_SCHEMAS, FLEET_SCHEMAS } from './schemas.js';

const change = (operationId: string, summary: string, ...takes: string[]): object =>
  waitingCall(operationId, summary, {
    takes: [...WRITING, ...takes],
    preview: 'DocumentPreview',
    failures: [404, 409, 412, 413, 415, 422],
  });

const read = (operationId: string, summary: string, name: string): object => ({
  parameters: parameters('key'),
  get: call(operationId, summary, name, 404, 503),
});

const steer = (operationId: string, summary: string): object => ({
  parameters: parameters('key', 'rolloutId', 'reason'),
  post: call(operationId, summary, 'Rollout', 400, 403, 404, 409, 503),
});

export const DOCUMENT_PATHS = {
  '/caller': { get: call('getCaller', 'Who the server takes the caller for', 'Caller') },
  '/webhooks': { get: call('listWebhooks', 'The webhooks, and their deliveries that are failing', 'Webhooks', 503) },
  '/documents': { get: call('listDocuments', 'The documents, and their standing in the fleet', 'Documents', 503) },
  '/documents/{key}': {
    parameters: parameters('key'),
    get: {
      ...call(
        'getDocument',
        "The stored value, with an ETag, or one instance's",
        'DocumentOrInstanceValue',
        400,
        404,
        409,
        503,
        504,
      ),
      parameters: parameters('as', 'explain'),
    },
    put: {
      ...change('setDocument', 'Replace the value', 'edit', 'apply', 'overwrite', 'inPlace'),
      requestBody: body('Value'),
    },
    patch: {
      ...change('patchDocument', 'Change some members, by JSON Merge Patch'),
      requestBody: body('Value', ['application/merge-patch+json', 'application/json', 'application/yaml']),
    },
    delete: change('deleteDocument', 'Remove it, so that its holders go back to their initial value'),
  },
  '/documents/{key}/unset': {
    parameters: parameters('key'),
    post: {
      ...change('unsetFields', "Remove stored fields, so that each holder's defaults count for them"),
      requestBody: body('Unset'),
    },
  },
  '/documents/{key}/overrides': {
    ...read('listOverrides', 'The overrides that have not ended, the oldest first', 'Overrides'),
    post: {
      ...change('addOverride', 'Lay some fields over the value, for some instances or for some time'),
      requestBody: body('NewOverride'),
    },
  },
  '/documents/{key}/overrides/{id}': {
    parameters: parameters('key', 'id'),
    delete: change('removeOverride', 'Remove an override'),
  },
  '/documents/{key}/description': read('describeDocument', "The holders' JSON Schema and initial value", 'Description'),
  '/documents/{key}/standing': read('getDocumentStanding', 'What each holder is running', 'Standing'),
  '/documents/{key}/refresh': {
    parameters: parameters('key'),
    post: waitingCall('refreshDocument', 'Tell every holder to read the key', { failures: [404] }),
  },
  '/documents/{key}/revisions': read('listDocumentRevisions', 'The history, newest first', 'Revisions'),
  '/documents/{key}/revisions/{revision}': {
    parameters: parameters('key', 'revision', 'diffOnly'),
    get: call('getDocumentRevision', 'One revision, with its value and diff', 'DocumentRevision', 400, 404, 503),
  },
  '/documents/{key}/revisions/{revision}/rollback': {
    parameters: parameters('key', 'revision'),
    post: change('rollBackDocument', "Store a revision's value as a new revision"),
  },
  '/documents/{key}/rollout': read('getDocumentRollout', 'The rollout that is under way, or else the last', 'Rollout'),
  '/documents/{key}/rollout/promote': steer('promoteDocumentRollout', 'Promote the rollout, and wait for its end'),
  '/documents/{key}/rollout/abort': steer('abortDocumentRollout', 'Abort the rollout, and wait for its end'),
  '/events': {
    parameters: parameters('keys', 'since', 'after', 'limit', 'newestFirst'),
    get: call('listEvents', 'What has happened to the documents, the oldest first', 'Events', 400, 503),
  },
  '/requests': {
    parameters: parameters('ofKey'),
    get: call('listRequests', 'The changes that wait for approval, the oldest first', 'Requests', 400, 503),
  },
  '/requests/{id}': {
    parameters: parameters('id'),
    get: call('getRequest', 'One request, decided or not', 'Request', 404, 503),
  },
  '/requests/{id}/approve': {
    parameters: parameters('id', 'timeoutMs', 'dryRun', 'reason', 'X-Changed-By'),
    post: {
      operationId: 'approveRequest',
      summary: "Make someone else's change",
      responses: {
        200: answer('Every instance applied it; or the diff of a dry run.', {
          oneOf: [ref('Report'), ref('DocumentPreview')],
        }),
        202: answer('It is stored, but not every instance has applied it; or its rollout has begun.', {
          oneOf: [ref('Report'), ref('RolloutBegun')],
        }),
        ...problems(400, 401, 403, 404, 409, 413, 422, 503),
      },
    },
  },
  '/requests/{id}/reject': {
    parameters: parameters('id', 'reason', 'X-Changed-By'),
    post: call('rejectRequest', "Turn a request down, or withdraw one's own", 'Request', 400, 403, 404, 409, 503),
  },
};

export const INSTANCE_PATHS = {
  '/instances': { get: call('listInstances', 'What each instance is running', 'Instances', 503) },
  '/instances/{id}': {
    parameters: parameters('id'),
    delete: call('dismissInstance', 'Stop listing a lost instance', 'Dismissed', 403, 404, 503),
  },
};

const publish = waitingCall('publish', 'Send a broadcast, and wait for its handlers', {
  takes: ['to'],
  report: 'FleetReport',
  failures: [404, 413, 415, 422],
});

export const adminOpenApi = (): object =>
  openApiDocument({
    title: 'nestjs-redis-broadcast admin API',
    paths: {
      ...DOCUMENT_PATHS,
      ...INSTANCE_PATHS,
      '/broadcasts/{name}': {
        parameters: parameters('name'),
        post: { ...publish, requestBody: { ...body('Payload'), required: false } },
      },
    },
    schemas: { ...DOCUMENT_SCHEMAS, ...FLEET_SCHEMAS },
    parameters: { name: inPath("The handler's name."), to: inQuery('A glob over app:instanceId.') },
  });
