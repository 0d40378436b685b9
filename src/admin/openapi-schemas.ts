// The bodies of the admin API. `satisfies` makes the compiler hold each to the type that the controller returns.
import { z } from 'zod';
import { DOCUMENT_SCHEMAS, historyEntry, holder, policy, problem, rollout as anyRollout } from '#admin';
import type { Explanation } from '../proxy/index.js';
import { DOCUMENT_NAMES, type GatewayRollout } from '../rollouts/document-names.js';
import type { RouteDiff } from '../route-store/route-diff.js';
import type { RouteDefinition } from '../routing/index.js';
import type { GatewayStatus } from './fleet.controller.js';
import { matchRequest } from './match.controller.js';
import type { RevisionDetail, RoutePreview } from './named-documents.js';
import { fileToRead } from './route-file.controller.js';
import type { RouteList } from './routes.controller.js';
import type { Discovered } from './settings.controller.js';

const [text, number, flag] = [z.string(), z.number(), z.boolean()];
const texts = z.array(text);
const anyMembers = z.record(text, z.unknown());
const stored = z.unknown().describe('A Route, unless another program stored something else.');
const state = z.enum(['waiting', 'absent', 'snapshot', 'applied', 'partial', 'failed']);
const inUse = { revision: number, revisionId: text };
const standing = z.object({ state, ...inUse, errors: texts, candidate: text.optional() });

const steps = z.array(z.union([text.describe('Name=a,b'), z.object({ name: text, args: anyMembers.optional() })]));

const route = z.object({
  id: z.union([text, number]),
  uri: text,
  order: z.union([number, text]).optional(),
  enabled: z.union([flag, text]).optional(),
  predicates: steps.optional(),
  filters: steps.optional(),
  metadata: anyMembers.optional(),
}) satisfies z.ZodType<RouteDefinition>;

const tableSettings = {
  defaultFilters: steps.optional(),
  cors: anyMembers.optional(),
  timeouts: anyMembers.optional(),
  discovery: z.union([flag, anyMembers]).optional(),
};

const diff = z.object({
  added: z.array(z.object({ id: text, after: stored })),
  changed: z.array(z.object({ id: text, before: stored, after: stored })),
  removed: z.array(z.object({ id: text, before: stored })),
  reordered: flag,
  settings: z.array(z.object({ name: text, before: stored.optional(), after: stored.optional() })).optional(),
  discovery: z.object({ opened: texts, closed: texts }).optional(),
}) satisfies z.ZodType<RouteDiff>;

const rollout = anyRollout.extend({ document: z.enum(DOCUMENT_NAMES) }) satisfies z.ZodType<GatewayRollout>;

export const SCHEMAS = {
  ...DOCUMENT_SCHEMAS,
  Route: route.describe("A route in Spring Cloud Gateway's vocabulary."),
  RouteUpdate: route.partial({ id: true }),
  RouteFile: z
    .union([z.array(route), z.looseObject({ routes: z.array(route).optional(), ...tableSettings })])
    .describe('A list of routes, { routes } with any settings, or a Spring application.yml.'),
  RouteList: z.object({
    revision: number,
    routes: z.array(stored),
    ...tableSettings,
    loaded: flag,
    state,
  }) satisfies z.ZodType<RouteList>,
  Settings: z.object(tableSettings),
  Discovered: z.object({ routes: z.array(route), withheld: texts }) satisfies z.ZodType<Discovered>,
  FileToRead: fileToRead,
  ReadFile: z.object({ table: z.object({ routes: z.array(stored), ...tableSettings }), warnings: texts }),
  GatewayRollout: rollout,
  RolloutBegun: z.object({ rollout: rollout.partial({ document: true }) }),
  Preview: DOCUMENT_SCHEMAS.DocumentPreview.extend({
    loaded: flag,
    diff,
    after: z.object({ routes: number, discovery: flag }),
  }) satisfies z.ZodType<RoutePreview>,
  Services: z.record(text, texts).describe('For each lb:// name, its instances as http(s)://host:port.'),
  Instances: z.object({ instances: z.array(holder) }),
  Status: z.object({
    profile: text,
    readOnlyReason: text.optional(),
    keys: z.object({ routes: text, services: text }),
    policy: policy.optional(),
    ready: flag,
    routes: standing,
    services: standing.optional(),
    redis: z.object({
      status: z.enum(['up', 'down']),
      cause: text.optional(),
      connected: flag,
      caughtUp: flag,
      lag: number,
      backlog: number,
      gaps: number,
      malformed: number,
      documents: z.record(text, standing),
    }),
  }) satisfies z.ZodType<Omit<GatewayStatus, 'profile'>>,
  Revision: historyEntry.extend({
    routes: z.array(stored).optional(),
    diff: diff.optional(),
  }) satisfies z.ZodType<RevisionDetail>,
  Question: matchRequest,
  Explanation: z.object({
    routeId: text.nullable(),
    target: text.optional(),
    status: number.optional().describe('What the gateway itself would answer, if there is no target.'),
    location: text.optional(),
    unaskedGuards: texts.optional().describe('The guards that a trial cannot ask, and that may still refuse it.'),
    variables: z.record(text, text),
    rejected: z.array(z.object({ routeId: text, predicate: text, reason: text })),
    error: text.optional(),
  }) satisfies z.ZodType<Explanation>,
  Health: z.object({ status: z.literal('up') }),
  Problem: problem.extend({ errors: z.array(z.object({ routeId: text, field: text, message: text })).optional() }),
};
