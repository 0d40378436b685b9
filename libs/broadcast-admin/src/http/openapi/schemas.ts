// The bodies of the admin API. `satisfies` makes the compiler hold each to the type that the operations return.
import type { DocumentReport, FleetReport, HistoryEntry, InstanceValue } from 'nestjs-redis-broadcast';
import type { Override, RolloutStatus } from 'nestjs-redis-broadcast';
import * as z from 'zod';
import type * as Api from '../../contract/api.js';
import type { Problem } from '../../contract/problem.js';
import { NEW_OVERRIDE, UNSET } from '../layer-bodies.js';

const [text, number, flag] = [z.string(), z.number(), z.boolean()];
const texts = z.array(text);
const value = z.unknown().describe('Any JSON. A secret is ********, and a long integer its digits in a string.');
const stages = z.array(z.union([number, text]));
const atRevision = { revision: number, revisionId: text };

const status = z.enum(['waiting', 'snapshot', 'applied', 'partial', 'failed', 'silent', 'lost']);
const standing = z.enum([...status.options, 'behind', 'canary']);

const reports = z.array(
  z.object({
    id: text,
    status: z.enum(['applied', 'partial', 'failed', 'silent']),
    ms: number.optional(),
    errors: texts.optional(),
    result: z.unknown().optional(),
    hidden: texts.optional().describe('The changed paths that an override hides on this instance.'),
    uncovered: texts.optional().describe('The removed paths for which it has a default.'),
  }),
);
const fleetReport = z.object({ converged: flag, instances: reports, lost: texts }) satisfies z.ZodType<FleetReport>;

const counts = z.object({ total: number, errors: number });
const work = counts.extend({ rejections: number, slow: number });
const evidence = z.object({
  reason: text.optional().describe('Why it was aborted, or promoted by hand.'),
  canaries: texts,
  instances: reports,
  samples: z.object({ canaries: counts, others: counts }),
});

export const rollout = evidence.extend({
  id: text,
  state: z.enum(['checking', 'baking', 'held', 'promoted', 'aborted']),
  by: text,
  at: text.describe('ISO 8601'),
  summary: text.optional(),
  changeReason: text.optional(),
  approvedBy: text.optional(),
  revision: number.describe('The number that the candidate gets if it is promoted.'),
  stages,
  stage: number.describe('From 1; 0 while it is checking.'),
  bakeMs: number,
  manual: flag,
  skippedStages: z.array(number).describe('Those that a promotion by hand cut short or left out.'),
  stoppedCanaries: texts.describe('The last canaries that shut down.'),
  evidence: z.array(z.object({ app: text, signal: text, canaries: work, others: work })),
  judged: flag.describe('False while the canaries have observed nothing.'),
  waitingFor: text.optional().describe('What keeps the stage from ending.'),
  endedBy: text.optional().describe('Who promoted or aborted it by hand, or by another write.'),
}) satisfies z.ZodType<RolloutStatus>;

export const policy = z
  .object({
    stages,
    bakeMs: number,
    manual: flag,
    minSamples: number,
    ignore: z.array(z.enum(['rejections', 'slowness'])),
  })
  .partial();

const override = z.object({
  id: text,
  values: z.record(text, value),
  to: text.optional(),
  where: z.record(text, text).optional(),
  from: text.optional(),
  until: text.optional(),
  forMs: number.optional().describe('Only in a rollout. Storing it gives it an until.'),
  reason: text.optional(),
  by: text,
  at: text,
}) satisfies z.ZodType<Override>;
const overrides = z.array(override);
const overrideId = text.optional().describe('The id of the override that it has added.');
const layering = {
  overrides: overrides.optional(),
  isWhole: flag.optional().describe('An older release stored the value, so it takes no defaults until an unset.'),
};

export const historyEntry = z.object({
  revision: number,
  id: text,
  parentId: text.optional(),
  at: text.describe('ISO 8601'),
  by: text,
  reason: text.optional(),
  approvedBy: text.optional(),
  summary: text.optional(),
  displaced: flag,
  ...layering,
  rollbackOf: number.optional().describe('The revision whose value it brought back.'),
  rolledOut: flag.optional(),
  afterLoss: flag.optional().describe('Redis had lost the document when it was given this revision.'),
  forced: flag.optional().describe('No holder checked or tried it.'),
  immediate: flag.optional().describe('It skipped the rollout policy.'),
  deleted: flag.optional(),
  rollingOut: flag.optional().describe('It is the candidate of the rollout that is under way.'),
  aborted: evidence.optional().describe("Set for a rollout's candidate, which never became a revision."),
}) satisfies z.ZodType<HistoryEntry>;

export const holder = z.object({
  id: text,
  app: text.optional(),
  ...atRevision,
  status,
  errors: texts,
  candidate: text.optional().describe('On a canary, the id of the rollout.'),
}) satisfies z.ZodType<Api.Holder>;

export const problem = z.object({
  type: text,
  title: text,
  status: number,
  detail: text,
  newFields: texts.optional().describe('The first few fields that were refused as new. add=true allows them.'),
  inDoubt: flag.optional().describe('The change may have been stored all the same.'),
  instances: reports.optional().describe('The holders that refused the value, and why.'),
}) satisfies z.ZodType<Problem>;

const diff = z.array(
  z.object({
    path: stages,
    before: value.optional(),
    after: value.optional(),
    note: text.optional(),
    ofOverride: flag.optional().describe('The sides are the fields of an override.'),
  }),
);

const secretRule = z.object({ paths: texts, search: flag, isText: flag.optional() });

const summary = z.object({
  key: text,
  ...atRevision,
  at: text.optional(),
  by: text.optional(),
  converged: flag,
  holders: number,
  applied: number,
  canaries: number,
  lost: number.optional(),
  overrides: number.optional(),
}) satisfies z.ZodType<Api.DocumentSummary>;

const document = z.object({
  key: text,
  ...atRevision,
  value: value.optional(),
  ...layering,
  secrets: texts,
  secretRule,
  problem: text.optional().describe('Set if the key does not hold that value.'),
}) satisfies z.ZodType<Api.DocumentValue>;

const layer = z.object({
  layer: z.enum(['initial', 'defaults', 'stored', 'override']),
  value,
  override: override.omit({ values: true }).optional(),
});

const instanceValue = z.object({
  instance: text,
  revision: number,
  candidate: text.optional(),
  value,
  explanations: z
    .array(z.object({ path: text, value: value.optional(), winner: layer.optional(), hides: z.array(layer) }))
    .optional(),
}) satisfies z.ZodType<InstanceValue>;

const webhook = z.object({
  id: text,
  origin: text,
  state: z.enum(['ok', 'failing', 'disabled']),
  deliveredAt: text.optional(),
  missedAt: text.optional().describe('When an event was last given up, or found to have left the feed unsent.'),
  failing: z.array(
    z.object({ id: text, key: text, type: text, at: text, attempts: number, error: text, retryAt: text }),
  ),
}) satisfies z.ZodType<Api.WebhookStatus>;

const changeRequest = z.object({
  id: text,
  key: text,
  kind: z.enum(['set', 'rollback', 'delete', 'override', 'removeOverride', 'unset']),
  by: text,
  author: text.describe('The verified name. The caller with that name cannot approve it.'),
  reason: text.optional(),
  at: text.describe('ISO 8601'),
  expiresAt: text,
  revision: number.describe('The revision that the diff was made on.'),
  diff,
  options: policy
    .extend({ immediate: flag, force: flag, expect: texts, add: flag, apply: flag, overwrite: flag })
    .partial(),
  warnings: texts,
  decision: z
    .object({ outcome: z.enum(['approved', 'rejected']), by: text, at: text, reason: text.optional() })
    .optional(),
}) satisfies z.ZodType<Api.ChangeRequest>;

const event = z.object({
  id: text,
  type: z.enum([
    ...(['changed', 'deleted', 'refused', 'displaced', 'override.started', 'override.ended'] as const),
    ...(['rollout.started', 'rollout.promoted', 'rollout.aborted'] as const),
    ...(['request.created', 'request.approved', 'request.rejected', 'request.bypassed'] as const),
  ]),
  key: text,
  revision: number.optional(),
  at: text.describe('ISO 8601'),
  by: text,
  reason: text.optional(),
  approvedBy: text.optional(),
  how: z.array(z.enum(['forced', 'immediate', 'rolled-back', 'rolled-out', 'outside'])).optional(),
  rollbackOf: number.optional(),
  summary: text.optional(),
  diff: diff.optional(),
  isDiffCut: flag.optional().describe('More places have changed than the diff has.'),
  cause: text.optional().describe('Why a value was refused or displaced, or a rollout ended.'),
  isCauseUnmasked: flag.optional().describe('The cause may quote a secret, so no webhook gets it.'),
  endedBy: text.optional(),
  fleet: z
    .object({
      converged: flag,
      holders: number,
      applied: number,
      unapplied: z.array(reports.element.pick({ id: true, status: true })),
    })
    .optional(),
  rolloutId: text.optional(),
  override: override.pick({ id: true, to: true, where: true, from: true, until: true }).optional(),
  requestId: text.optional(),
}) satisfies z.ZodType<Api.DocumentEvent>;

const needsApproval = flag.optional().describe('A change only files a request.');

export const DOCUMENT_SCHEMAS = {
  Webhooks: z.object({ webhooks: z.array(webhook) }),
  Value: value,
  Caller: z.object({
    name: text.optional(),
    role: z.enum(['read', 'write']),
    documents: texts.optional(),
    broadcasts: texts.optional(),
    mayBypass: flag.optional(),
  }) satisfies z.ZodType<Api.Caller>,
  Documents: z.object({ documents: z.array(summary) }),
  Document: document,
  DocumentOrInstanceValue: z.union([document, instanceValue]),
  Overrides: z.object({ key: text, ...atRevision, overrides }) satisfies z.ZodType<Api.DocumentOverrides>,
  NewOverride: NEW_OVERRIDE,
  Unset: UNSET,
  Description: z.object({
    schema: z.looseObject({}).optional(),
    initial: value.optional(),
    examples: z.array(value).optional().describe('The whole value on one holder of each app that has defaults.'),
    definitions: z
      .array(
        z
          .object({ app: text, schema: z.looseObject({}), initial: value, defaults: value })
          .partial()
          .required({ app: true }),
      )
      .optional()
      .describe('The schema, and the initial value or the defaults, of each sort of holder.'),
  }) satisfies z.ZodType<Api.DocumentDescription>,
  Standing: z.object({
    key: text,
    ...atRevision,
    converged: flag,
    instances: z.array(holder),
    readOnly: flag,
    needsApproval,
    secrets: texts,
    secretRule,
    policy: policy.optional(),
    rollout: rollout.optional(),
  }) satisfies z.ZodType<Api.DocumentStanding>,
  DocumentPreview: z.object({
    ...atRevision,
    diff,
    instances: reports,
    warnings: texts,
    needsApproval,
  }) satisfies z.ZodType<Api.Preview>,
  DocumentRevision: historyEntry.extend({
    value: value.optional(),
    diff: diff.optional(),
  }) satisfies z.ZodType<Api.Revision>,
  Revisions: z.object({ revisions: z.array(historyEntry) }),
  Report: fleetReport.extend({
    ...atRevision,
    overrideId,
    abortedRollout: text.optional().describe('The id of the rollout that it ended.'),
  }) satisfies z.ZodType<DocumentReport>,
  Rollout: rollout,
  RolloutBegun: z.object({ rollout, overrideId }) satisfies z.ZodType<Api.StartedRollout>,
  Request: changeRequest,
  Requests: z.object({ requests: z.array(changeRequest) }),
  RequestFiled: z.object({ request: changeRequest }) satisfies z.ZodType<Api.FiledRequest>,
  Events: z.object({
    events: z.array(event),
    next: text.describe('Where to go on from, as after.'),
    more: flag,
    gap: flag.describe('Some events that were asked for are no longer kept.'),
  }) satisfies z.ZodType<Api.EventsPage>,
  Dismissed: z.object({ dismissed: text }),
  Problem: problem,
};

const instance = z.object({
  id: text,
  app: text,
  status: standing,
  errors: texts,
  documents: z.record(text, z.object({ revision: number, status: standing })),
  broadcasts: texts,
}) satisfies z.ZodType<Api.Instance>;

export const FLEET_SCHEMAS = {
  Instances: z.object({ instances: z.array(instance) }),
  Payload: z.looseObject({}),
  FleetReport: fleetReport,
};
