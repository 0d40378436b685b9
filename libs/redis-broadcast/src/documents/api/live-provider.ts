import { type FactoryProvider, type InjectionToken, Scope } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { BroadcastError } from '../../common/errors.js';
import { checkDuration, refuseUnknown } from '../../common/options.js';
import { getDocumentToken } from './decorators.js';
import { type DocumentDefinition, keyOf } from './define-document.js';
import type { LiveDocument } from './live-document.js';
import { type Live, LiveResource } from './live-resource.js';
import { OpenDocuments } from './open-documents.js';

const GRACE_MS = 30_000;

/** The options of `liveProvider`. */
export interface LiveProviderOptions<Resource, Value, Input = Value, Part = Value> {
  provide: InjectionToken;
  /** The module must import its `forFeature`. */
  document: string | DocumentDefinition<Value, Input>;
  /** The part of the value that `useFactory` is given. A change elsewhere builds nothing. Default: all of it. */
  select?: (value: Value) => Part;
  /** The providers that `useFactory` is given after that part. */
  inject?: FactoryProvider['inject'];
  /** Runs as an `apply` of the document, so a throw refuses the value. */
  useFactory: (part: NoInfer<Part>, ...providers: never[]) => Resource | Promise<Resource>;
  /** Called once for each that was built. */
  dispose?: (resource: Resource) => unknown;
  /** How long one that has been replaced is left for the calls that still use it. Default: 30 s. */
  graceMs?: number;
}

/** A provider that is built again when a document changes. It is injected as `Live<Resource>`. */
export function liveProvider<Resource, Value, Input = Value, Part = Value>(
  options: LiveProviderOptions<Resource, Value, Input, Part>,
): FactoryProvider<Live<Resource>> {
  checkOptions(options);
  const { provide, inject = [], useFactory, dispose = () => undefined, graceMs = GRACE_MS } = options;
  const { select = (value: Value) => value as unknown as Part } = options;
  const key = keyOf(options.document);
  const name = `The live provider ${typeof provide === 'function' ? provide.name : String(provide)}`;

  return {
    provide,
    inject: [ModuleRef, getDocumentToken(key), ...inject],
    async useFactory(modules: ModuleRef, document: LiveDocument<Value, Input>, ...providers: unknown[]) {
      if (modules.introspect(provide as string).scope === Scope.REQUEST) {
        const message = `${name} injects a request-scoped provider. It is shared by all requests, so inject singletons.`;
        throw new BroadcastError('INVALID_OPTIONS', message);
      }
      const build = (part: Part): Resource | Promise<Resource> => useFactory(part, ...(providers as never[]));
      const live = new LiveResource(document, { name, select, build, dispose, graceMs });
      await modules.get(OpenDocuments, { strict: false }).addDependent(key, live);
      if (live.isBuilt) return live;
      const cause = document.status.errors.join(' ') || 'The log has the cause.';
      throw new BroadcastError('INVALID_VALUE', `${name} cannot be built from "${key}". ${cause}`);
    },
  };
}

function checkOptions(options: Partial<Record<keyof LiveProviderOptions<unknown, unknown>, unknown>>): void {
  const functions = ['useFactory', 'select', 'dispose'] as const;
  refuseUnknown('liveProvider', options, ['provide', 'document', 'inject', 'graceMs', ...functions]);
  checkDuration('graceMs', options.graceMs as number | undefined);
  const missing = (['provide', 'useFactory'] as const).find((name) => options[name] === undefined);
  if (missing) throw new BroadcastError('INVALID_OPTIONS', `liveProvider needs "${missing}".`);
  const wrong = functions.find((name) => options[name] !== undefined && typeof options[name] !== 'function');
  if (wrong) throw new BroadcastError('INVALID_OPTIONS', `The "${wrong}" of liveProvider must be a function.`);
}
