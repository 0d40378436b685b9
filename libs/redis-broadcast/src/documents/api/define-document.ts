import { BroadcastError } from '../../common/errors.js';
import { refuseUnknown } from '../../common/options.js';
import type { Schema } from '../../common/schema.js';
import { DOCUMENT_OPTIONS, type DocumentOptions } from '../types.js';
import type { LiveDocument } from './live-document.js';

/** A document's key and options, which carry its type to wherever it is used. */
export interface DocumentDefinition<Value, Input = Value> extends Readonly<DocumentOptions<Value, Input>> {
  readonly key: string;
}

/** The `LiveDocument` of a definition: `DocumentOf<typeof Flags>`. */
export type DocumentOf<Definition> =
  Definition extends DocumentDefinition<infer Value, infer Input> ? LiveDocument<Value, Input> : never;

/** The `value` of a definition's document: `ValueOf<typeof Flags>`. */
export type ValueOf<Definition> = DocumentOf<Definition>['value'];

/** Names a document where its type does not matter: by its key, or by its definition. */
export type DocumentName = string | { readonly key: string };

/** Defines a document once, for `forFeature`, `@InjectDocument`, `@OnDocument` and the rest. Its type is its schema's. */
export function defineDocument<Value, Input = Value>(
  definition: DocumentDefinition<Value, Input> & { schema: Schema<Value, Input> },
): DocumentDefinition<Value, Input>;
/** Without a schema, its type is that of `defaults` or `initial`, and nothing checks a value against it. */
export function defineDocument<Value>(
  definition: Omit<DocumentDefinition<NoInfer<Value>>, 'schema' | 'defaults' | 'initial'> & {
    schema?: undefined;
    defaults?: Value;
    initial?: Value;
  },
): DocumentDefinition<Value>;
export function defineDocument(definition: DocumentDefinition<unknown>): DocumentDefinition<unknown> {
  refuseUnknown('defineDocument', definition, ['key', ...DOCUMENT_OPTIONS]);
  if (typeof definition.key !== 'string' || !definition.key)
    throw new BroadcastError('INVALID_OPTIONS', 'A document needs a key.');
  return Object.freeze({ ...definition });
}

export function keyOf(document: DocumentName): string {
  const key: unknown = typeof document === 'string' ? document : document?.key;
  if (typeof key === 'string') return key;
  const hint = document === undefined ? ' It is undefined: do two files import each other?' : '';
  throw new BroadcastError('INVALID_OPTIONS', `A document needs a key, or what defineDocument gives.${hint}`);
}

/** A definition's options, with `more` in place of those of the same name. A key has none of its own. */
export function optionsOf<Value, Input>(
  document: string | DocumentDefinition<Value, Input>,
  more: DocumentOptions<Value, Input>,
): DocumentOptions<Value, Input> {
  if (typeof document === 'string') return more;
  const options: DocumentOptions<Value, Input> & { key?: string } = { ...document };
  delete options.key;
  return { ...options, ...more };
}
