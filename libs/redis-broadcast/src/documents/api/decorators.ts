import { Inject } from '@nestjs/common';
import { listenerDecorator } from '../../discovery/listener.decorator.js';
import type { Apply } from '../replica/types.js';
import { type DocumentDefinition, type DocumentName, keyOf } from './define-document.js';
import type { LiveDocument } from './live-document.js';
import { OpenDocuments } from './open-documents.js';

/** The annotation of a constructor's parameter. That of a private constructor cannot be seen. */
type ParameterOf<Class, Index extends number> = Class extends abstract new (...parameters: infer All) => unknown
  ? All[Index]
  : unknown;

/** The annotation of a property. `keyof` would leave out the private ones. */
type PropertyOf<Instance, Name> = Name extends string ? (Instance & Record<string, unknown>)[Name] : unknown;

/** A decorator that compiles only where the annotation fits `Injected`. The text is for the compiler's message. */
type InjectionDecorator<Injected> = <Target extends object, Name, Index extends number | undefined = undefined>(
  target: Target &
    NoInfer<
      [Injected] extends [Index extends number ? ParameterOf<Target, Index> : PropertyOf<Target, Name>]
        ? unknown
        : 'The annotation does not fit the document. Write DocumentOf<typeof ...>.'
    >,
  name: Name & (string | symbol | undefined),
  index?: Index,
) => void;

/** A decorator that compiles only on a method that can be given a `Value`. */
type ApplyDecorator<Value> = (prototype: object, name: string | symbol, descriptor: { value?: Apply<Value> }) => void;

/** The injection token of a document that `forFeature` has opened. */
export const getDocumentToken = (document: DocumentName): string => `LiveDocument(${keyOf(document)})`;

/** Injects the `LiveDocument` that `forFeature` has opened. Annotate it as `DocumentOf<typeof definition>`. */
export function InjectDocument<Value, Input>(
  definition: DocumentDefinition<Value, Input>,
): InjectionDecorator<LiveDocument<Value, Input>>;
/** Injects the `LiveDocument` that `forFeature` has opened under `key`. Nothing checks the annotation. */
export function InjectDocument(key: string): PropertyDecorator & ParameterDecorator;
export function InjectDocument(document: DocumentName): unknown {
  return Inject(getDocumentToken(document));
}

/**
 * Makes a method of any provider or controller an `apply` of the document: it gets `(value, context)` once every
 * provider has been initialised, and then on each change.
 */
export function OnDocument<Value, Input>(definition: DocumentDefinition<Value, Input>): ApplyDecorator<Value>;
/** Likewise by key. Nothing checks the method's annotations. */
export function OnDocument(key: string): MethodDecorator;
export function OnDocument(document: DocumentName): unknown {
  const key = keyOf(document);
  return listenerDecorator({
    provider: OpenDocuments,
    bind: (documents, method) => Promise.resolve(documents.applyFromBootstrap(key, method as Apply<unknown>)),
  });
}
