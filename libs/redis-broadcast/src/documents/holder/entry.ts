// What a holder says of itself: in the list of holders, and to an operator who asks. No I/O here.
import { jsonCodec } from '../../codecs/json.js';
import { jsonSchemaOf } from '../../common/schema.js';
import { sha1 } from '../../common/sha1.js';
import { FORMAT } from '../../fleet/presence.js';
import { DEFAULT_LIMITS } from '../../settings/options.js';
import type { Settings } from '../../settings/settings.js';
import { type HolderRecord, KEYED_KIND, PLAIN_KIND } from '../../stores/document-store.js';
import { withoutValues } from '../content/secrets/schema-values.js';
import { ANY_VALUE } from '../peers/votes.js';
import type { Definition } from '../replica/definition.js';

const digestOf = (...parts: unknown[]): string => sha1(JSON.stringify(parts)).slice(0, 16);

/** Many documents may share one schema. Nothing for one that gives no JSON Schema. */
const schemaDigests = new WeakMap<object, string | undefined>();

export function entryOf<Value>(definition: Definition<Value>, settings: Settings, applies: boolean): HolderRecord {
  const { processId, app, instanceId: id, channel, limits, labels } = settings;
  const { readOnly, rollout: policy, refreshHandler, codec = jsonCodec } = definition.options;
  const { defaults } = definition;
  const { hasKeys, sealer } = definition.format.secrets;
  const secrets = definition.secretPaths.length > 0 ? definition.secretPaths : undefined;
  const secretKeys = hasKeys ? sealer.fingerprints : undefined;
  const ownVerdictId = verdictIdOf(definition, settings);
  // What a holder accepts also depends on what it can open.
  const verdictId = secretKeys ? digestOf(ownVerdictId, Object.entries(secretKeys).sort()) : ownVerdictId;
  const isPlain = verdictId === ANY_VALUE && !applies && !policy && !secrets;
  return {
    ...{ processId, app, id, channel, labels, format: FORMAT },
    kind: isPlain
      ? PLAIN_KIND
      : (hasKeys ? KEYED_KIND : '') + digestOf(app, verdictId, applies, policy, secrets, defaults?.hash),
    ...{ verdictId, applies, policy, readOnly, refreshHandler, secrets, secretKeys },
    skipsSearch: definition.options.secrets === false || undefined,
    initialHash: definition.initial?.content.hash,
    hasDefaults: defaults && true,
    refusesOverrides: definition.options.overridable === false || undefined,
    hasCodec: codec !== jsonCodec,
    objectionToDelete: objectionToDelete(definition),
    history: { historyRevisions: limits.historyRevisions, historyBytes: limits.historyBytes },
  };
}

/** Why this holder cannot do without the document, if it cannot. */
export function objectionToDelete<Value>({ options, initial }: Definition<Value>): string | undefined {
  if (options.deletable === false) return 'cannot run without it';
  return initial ? undefined : 'has no "initial" to go back to';
}

/** Code cannot be compared, so a holder with a `check` or a codec shares its verdict with no other, unless it says so. */
function verdictIdOf<Value>({ options, defaults }: Definition<Value>, { processId, limits }: Settings): string {
  const { schema, check, checkId, codec = jsonCodec } = options;
  const bounds = [limits.documentBytes, limits.documentDepth, defaults?.hash];
  if (schema && !schemaDigests.has(schema)) {
    const jsonSchema = jsonSchemaOf(schema);
    // A default may be a secret, which its digest would let others guess.
    schemaDigests.set(schema, jsonSchema && digestOf(withoutValues(jsonSchema)));
  }
  const schemaDigest = schema && schemaDigests.get(schema);
  if (checkId !== undefined) return digestOf(checkId, schemaDigest, bounds);
  if (check || codec !== jsonCodec || (schema && !schemaDigest)) return processId;
  const hasUsualBounds =
    limits.documentBytes >= DEFAULT_LIMITS.documentBytes && limits.documentDepth >= DEFAULT_LIMITS.documentDepth;
  return !schema && hasUsualBounds ? ANY_VALUE : digestOf(schemaDigest, bounds);
}
