// The pieces from which an OpenAPI document is put together. Schemas and parameters are referred to by name.
import * as z from 'zod';

const PROBLEMS = {
  400: 'The body or the query cannot be read.',
  401: 'The token is missing or wrong.',
  403: 'The caller may only read, or is the author of what needs a second name.',
  404: 'There is no such thing, or no running holder could check the value.',
  409: 'Another program owns the document, a holder objects or is missing, a rollout is under way or none is, an apply would undo a change, or a request is decided or overtaken.',
  412: 'If-Match is not the current revision.',
  413: 'Past a limit, which the problem names.',
  415: 'The body is in a format that this call cannot read.',
  422: 'The content is invalid, or a holder refuses it. Nothing is stored.',
  503: 'Redis is away, or this instance has not loaded the document yet.',
  504: 'The instance that was asked has not answered.',
};
type ProblemStatus = keyof typeof PROBLEMS;

export const inPath = (description: string): object => ({ in: 'path', required: true, description });
export const inQuery = (description: string, type = 'string'): object => ({
  in: 'query',
  description,
  schema: { type },
});

const PARAMETERS = {
  key: inPath("The document's key."),
  revision: inPath("The revision's number or id."),
  id: inPath('Its id.'),
  timeoutMs: inQuery('How long to wait for the fleet. Default: 5000. At most 600000.', 'integer'),
  dryRun: inQuery('Check the change and answer with its diff. Nothing is stored.', 'boolean'),
  stages: inQuery('Roll the change out in these stages: counts, shares or globs, as in 1,25%.'),
  bakeMs: inQuery('Roll it out, with this long for each stage.', 'integer'),
  minSamples: inQuery(
    'Roll it out, and abort if the canaries observe less work than this. 0 needs no evidence.',
    'integer',
  ),
  ignore: inQuery('Roll it out, and do not hold these against the canaries: rejections, slowness.'),
  manual: inQuery('Roll it out, and wait to be promoted.', 'boolean'),
  immediate: inQuery('Skip the rollout policy.', 'boolean'),
  force: inQuery("Skip the holders' check and trial, the rollout policy, and the queue of writers.", 'boolean'),
  expect: inQuery('Globs over app:instanceId, with commas between. Each must match a running holder.'),
  add: inQuery('true allows a field that no holder is known to read. false refuses it even with no schema.', 'boolean'),
  edit: inQuery("The body is an edit of the holders' initial value, which must not be imposed on others.", 'boolean'),
  apply: inQuery('Refuse to undo what others have changed since the last call that had this.', 'boolean'),
  overwrite: inQuery('With apply, undo it all the same.', 'boolean'),
  inPlace: inQuery(
    'With If-Match: no item of a list has moved, so each mask keeps the secret at its position.',
    'boolean',
  ),
  as: inQuery('A glob over app:instanceId. Gives the whole value of the first holder that it matches.'),
  explain: inQuery('With as: a dotted path, or empty for every field. Says which layer each field comes from.'),
  diffOnly: inQuery('Leave out the value.', 'boolean'),
  rolloutId: { ...inQuery('Steer only the rollout with this id.'), name: 'id' },
  reason: inQuery('Why, for the history.'),
  ofKey: { ...inQuery("Only this document's."), name: 'key' },
  keys: inQuery('Globs over keys, with commas between. Default: all.'),
  since: inQuery('Only what was filed from this time on. ISO 8601, with a zone.'),
  after: inQuery('The next of an earlier page.'),
  limit: inQuery('Default: 100. At most 1000.', 'integer'),
  newestFirst: inQuery('Go back in time.', 'boolean'),
  'If-Match': { in: 'header', description: 'Change only a revision with one of these ETags, or with * any.' },
  'X-Changed-By': { in: 'header', description: 'A name for the history, percent-encoded.' },
};

/** The parameters that every change takes. */
export const WRITING = [
  'stages',
  'bakeMs',
  'minSamples',
  'ignore',
  'manual',
  'immediate',
  'force',
  'expect',
  'add',
  'reason',
  'If-Match',
  'X-Changed-By',
];

export const ref = (name: string): object => ({ $ref: `#/components/schemas/${name}` });
export const parameters = (...names: string[]): object[] =>
  names.map((name) => ({ $ref: `#/components/parameters/${name}` }));

export const answer = (description: string, schema: object, type = 'application/json'): object => ({
  description,
  content: { [type]: { schema } },
});

export const problems = (...statuses: ProblemStatus[]): object =>
  Object.fromEntries(statuses.map((status) => [status, { $ref: `#/components/responses/Problem${status}` }]));

export const body = (name: string, types = ['application/json', 'application/yaml']): object => ({
  required: true,
  content: Object.fromEntries(types.map((type) => [type, { schema: ref(name) }])),
});

/** A call with one answer. */
export const call = (operationId: string, summary: string, name: string, ...failures: ProblemStatus[]): object => ({
  operationId,
  summary,
  responses: { 200: answer(summary, ref(name)), ...problems(401, ...failures) },
});

export const publicCall = (operationId: string, summary: string, responses: object): object => ({
  get: { operationId, summary, security: [], responses },
});

interface Waiting {
  takes?: string[];
  report?: string;
  /** The answer to a dry run, if it has one. */
  preview?: string;
  failures?: ProblemStatus[];
}

/** A call that waits for the fleet. */
export function waitingCall(operationId: string, summary: string, waiting: Waiting): object {
  const { takes = [], report = 'Report', preview, failures = [] } = waiting;
  const done = preview
    ? answer('Every instance applied it; or the diff of a dry run.', { oneOf: [ref(report), ref(preview)] })
    : answer('Every instance applied it.', ref(report));
  const pending = takes.includes('stages')
    ? answer(
        'It is stored, but not every instance has applied it; or its rollout has begun; or it waits for approval.',
        {
          oneOf: [ref(report), ref('RolloutBegun'), ref('RequestFiled')],
        },
      )
    : answer('Not every instance has applied it.', ref(report));
  return {
    operationId,
    summary,
    parameters: parameters('timeoutMs', ...(preview ? ['dryRun'] : []), ...takes),
    responses: { 200: done, 202: pending, ...problems(400, 401, 403, 503, ...failures) },
  };
}

const mapValues = <T>(record: Record<string, T>, make: (value: T, key: string) => object): object =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, make(value, key)]));

interface Parts {
  title: string;
  paths: object;
  schemas: Record<string, z.ZodType>;
  parameters: Record<string, object>;
}

/** OpenAPI 3.1. Its paths start where the document itself is served. */
export const openApiDocument = ({ title, paths, schemas, parameters: more }: Parts): object => ({
  openapi: '3.1.0',
  info: { title, version: '1' },
  servers: [{ url: '.' }],
  security: [{ token: [] }],
  paths: {
    ...paths,
    '/openapi.json': publicCall('openapi', 'This document', { 200: answer('OpenAPI 3.1.', { type: 'object' }) }),
  },
  components: {
    securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
    parameters: mapValues({ ...PARAMETERS, ...more }, (each, name) => ({ name, schema: { type: 'string' }, ...each })),
    responses: Object.fromEntries(
      Object.entries(PROBLEMS).map(([status, description]) => [
        `Problem${status}`,
        answer(description, ref('Problem'), 'application/problem+json'),
      ]),
    ),
    schemas: mapValues(schemas, (schema) => ({ ...z.toJSONSchema(schema, { io: 'input' }), $schema: undefined })),
  },
});
