// What a holder tells an operator of its definition and of its own value. No I/O here.
import { jsonSchemaOf } from '../../common/schema.js';
import { digestsOf } from '../content/digests.js';
import { explain, type Stack } from '../layers/explain.js';
import { type Field, fieldsOf, valueAt } from '../layers/merge.js';
import type { Description } from '../peers/peers.js';
import type { Definition } from '../replica/definition.js';
import type { Replica } from '../replica/replica.js';
import type { InstanceValue } from '../types.js';

interface Held<Value> {
  definition: Definition<Value>;
  replica: Replica<Value>;
}

export function describe<Value>({ definition, replica }: Held<Value>, kind: 'describe' | 'outline'): Description {
  const { options, initial, defaults, format } = definition;
  const schema = format.secrets.showable(jsonSchemaOf(options.schema));
  if (!initial) return { schema };
  const content = format.sealedInitial(initial.content);
  if (kind === 'outline') return { schema, digests: digestsOf(format.dataOf(content)) };
  const isInUse = !defaults && replica.state.status.revision === 0;
  const masked = format.secrets.mask(format.dataOf(content));
  return { schema, initial: isInUse ? content.bytes.toString() : undefined, masked };
}

/** The layers of the value in use, each as `show` gives it. */
export function stackOf<Value>({ state: { inUse }, layers }: Replica<Value>, show: (data: unknown) => unknown): Stack {
  return inUse ? layers.stackOf(inUse.source, inUse.content, show) : { value: undefined, layers: [] };
}

export function maskedValueOf<Value>(
  { definition, replica }: Held<Value>,
  instance: string,
  path?: Field,
): InstanceValue {
  const stack = stackOf(replica, (data) => definition.format.secrets.mask(data));
  const explanations = path && fieldsOf(valueAt(stack.value, path), path).map((field) => explain(stack, field));
  const { status, inUse } = replica.state;
  return { instance, revision: status.revision, candidate: inUse?.candidate, value: stack.value, explanations };
}
