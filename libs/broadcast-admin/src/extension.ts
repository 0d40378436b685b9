// What a server or a command line that builds on the admin may use, as the gateway does: `#admin`. It is not published.
// A page in the browser has `#admin/console` instead.

export { AdminClient, ADMIN_MARK, type Call } from './contract/client.js';
export { type ChangeOptions, type ChangeResult, hasEnded, type Holder, isRollout } from './contract/api.js';
export type { FiledRequest, Preview, RevisionOptions, RevisionsApi } from './contract/api.js';
export { convergenceOf } from './contract/convergence.js';
export { AdminError, hasStatus, ignoreMissing, type Problem, refusal } from './contract/problem.js';
export { counted, parseStages, someOf } from './contract/words.js';

export { readJson } from './contract/text/jsonc.js';
export { DOCUMENT_LIMITS, type Limits } from './contract/text/limits.js';
export { decodeText, readValue } from './contract/text/read.js';
export { readYaml } from './contract/text/yaml.js';
export { warningsAboutYaml } from './contract/text/yaml-lines.js';
export { AS_WRITTEN } from './contract/text/yaml-schemas.js';
export { answerInWorker, parseAside, type Parser } from './parsing/aside.js';
export { VALUE_PARSER } from './parsing/value-parser.js';

export type { ServerChange, ServerOptions } from './operations/proposals.js';
export type { DocumentOperations } from './operations/document-operations.js';
export type { HeldDocument } from './operations/held.js';
export { notListed, Operations, type Scope } from './operations/operations.js';
export type { Proposal, Rules } from './operations/rules.js';

export { WEBHOOK } from './webhooks/options.js';
export { Webhooks } from './webhooks/webhooks.js';

export { WebhooksController } from './http/webhooks.controller.js';
export { AccessGuard, Authenticator, CallerOperations, namedCallers, OnlyReads, Public } from './http/access.js';
export { TokenAuthenticator } from './http/access.js';
export { BroadcastAdminModule } from './http/admin.module.js';
export { BodyReader, mediaTypeOf, readBytes } from './http/bodies.js';
export { answerChange, type Changeable } from './http/changing.js';
export { checkSettings } from './http/check-options.js';
export { ConsoleController, PublicFiles } from './http/console.controller.js';
export { DocumentController, ListingController } from './http/documents.controller.js';
export { type HttpRequest, type HttpResponse, paramOf, reply } from './http/exchange.js';
export { InstancesController } from './http/instances.controller.js';
export { ProblemFilter } from './http/problem.filter.js';
export { CHANGE_QUERY, describeIssues } from './http/query.js';
export { RequestsController } from './http/requests.controller.js';
export { type Revised, RevisionsController, type Steered } from './http/revisions.controller.js';
export { DOCUMENT_PATHS, INSTANCE_PATHS } from './http/openapi/admin-api.js';
export { answer, body, call, inQuery, openApiDocument, parameters, problems } from './http/openapi/builder.js';
export { publicCall, ref, waitingCall, WRITING } from './http/openapi/builder.js';
export { DOCUMENT_SCHEMAS, historyEntry, holder, policy, problem, rollout } from './http/openapi/schemas.js';

export { readFileBytes } from './commands/shared/files.js';
export { changedByOf, connectTo, consoleLink, type HttpTarget, parseAdminUrl } from './commands/shared/http-target.js';
export { type ChangeFlags, collect, type DiffFlags, nonEmpty } from './commands/shared/options.js';
export { withChanging, withDiffing, withJson } from './commands/shared/options.js';
export { addLogCommand } from './commands/shared/log-command.js';
export { addRequestCommands } from './commands/shared/request-commands.js';
export { carryOutPlans, type Plan } from './commands/shared/plans.js';
export { addHistoryCommand, addInstanceCommands, addRefreshCommand } from './commands/shared/revision-commands.js';
export {
  addRollbackCommand,
  addRolloutCommands,
  type Subject,
  type Subjects,
} from './commands/shared/revision-commands.js';
export { runProgram } from './commands/shared/run.js';
export { diffLines } from './commands/terminal/diff.js';
export { renderHolders } from './commands/terminal/fleet.js';
export { exitBy, exitWith, type OutputOptions, print, show, warn, warnOf } from './commands/terminal/output.js';
export { type Cell, styled, table, yaml } from './commands/terminal/text.js';
