import type { CanActivate, FactoryProvider, ModuleMetadata, Type } from '@nestjs/common';
import type { Caller, WebhookOptions } from '../contract/api.js';

/** What decides which controllers there are, and so cannot come from a factory. */
export interface AdminMounting {
  /** Where the API and the console are, under the app's global prefix. Default: `config`. */
  path?: string;
  /** The app's own. Whoever passes them may write, unless `tokens` or `identify` say otherwise. */
  guards?: (Type<CanActivate> | CanActivate)[];
  /** The app's own marks for every controller, such as the `@Public()` that lets a call past a global guard. */
  decorators?: ClassDecorator[];
  /** The modules that export what the guards, or the factory, inject. */
  imports?: ModuleMetadata['imports'];
}

export interface AdminSettings {
  /** The keys that can be seen and changed, as globs. */
  documents?: readonly string[];
  /** The names that can be published, as globs. */
  broadcasts?: readonly string[];
  /** Bearer tokens, by the name that the history shows. */
  tokens?: Record<string, { token: string | undefined } & Omit<Caller, 'name'>>;
  /** The documents that change only once a second caller approves, as globs. It needs `tokens` or `identify`. */
  approval?: readonly string[];
  /** Says who has passed the guards, from the request of Express or Fastify. */
  identify?(request: object): Caller | Promise<Caller>;
  /** The addresses that are told of each event of those documents. */
  webhooks?: readonly WebhookOptions[];
  /** The largest body of a request. Default: 16 MiB. */
  bodyBytes?: number;
}

/** The options of `BroadcastAdminModule.register`. */
export type BroadcastAdminOptions = AdminMounting & AdminSettings;

/** The options of `BroadcastAdminModule.registerAsync`. */
export interface BroadcastAdminAsyncOptions extends AdminMounting {
  inject?: FactoryProvider['inject'];
  useFactory: (...providers: never[]) => AdminSettings | Promise<AdminSettings>;
}
