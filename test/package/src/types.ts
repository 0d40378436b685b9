// Only compiled. Each expected error is a mistake that the types must catch.
/* eslint-disable @typescript-eslint/no-unused-vars */
import { type FactoryProvider, Injectable, UseInterceptors } from '@nestjs/common';
import { IsInt } from 'class-validator';
import {
  type ApplyContext,
  type ConfigStore,
  defineDocument,
  type DocumentOf,
  InjectDocument,
  type Live,
  type LiveDocument,
  liveProvider,
  ObserveInterceptor,
  OnDocument,
  RedisBroadcastModule,
  type ValueOf,
} from 'nestjs-redis-broadcast';
import { LiveConfigModule } from 'nestjs-redis-broadcast/config';
import type { BroadcastTestbed } from 'nestjs-redis-broadcast/testing';
import { z } from 'zod';

type IsSame<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
const same = <A, B>(proof: IsSame<A, B>) => proof;

const schema = z.object({ url: z.string().transform((text) => new URL(text)), pool: z.object({ size: z.number() }) });
const defaults = { url: 'postgres://db', pool: { size: 1 } };
const Db = defineDocument({ key: 'db', schema, defaults, check: ({ url }) => url.hostname });
const Flags = defineDocument({ key: 'flags', defaults: { beta: false }, apply: ({ beta }) => void beta });
const Region = defineDocument<'eu' | 'us'>({ key: 'region', initial: 'eu' });

class Limits {
  @IsInt()
  most!: number;
}
const Limited = defineDocument({ key: 'limits', schema: Limits, initial: { most: 1 } });

same<ValueOf<typeof Db>, { url: URL; pool: { size: number } }>(true);
same<DocumentOf<typeof Flags>, LiveDocument<{ beta: boolean }>>(true);
same<ValueOf<typeof Region>, 'eu' | 'us'>(true);
same<ValueOf<typeof Limited>, Limits>(true);

// @ts-expect-error -- a misspelt default
defineDocument({ key: 'db', schema, defaults: { url: 'postgres://db', pool: { sise: 1 } } });
// @ts-expect-error -- a misspelt option
defineDocument({ key: 'db', schema, default: defaults });

RedisBroadcastModule.forFeature(Db);
RedisBroadcastModule.forFeature({ ...Db, apply: ({ url }) => void url.hostname });
RedisBroadcastModule.forFeatureAsync(Db, { useFactory: () => ({ check: ({ pool }) => pool.size }) });
// @ts-expect-error -- a misspelt field
RedisBroadcastModule.forFeatureAsync(Db, { useFactory: () => ({ check: ({ pol }) => pol }) });
LiveConfigModule.forFeature(Db);
UseInterceptors(ObserveInterceptor(Db));

const pool = liveProvider({
  provide: 'pool',
  document: Db,
  select: (db) => db.pool,
  inject: [Limits],
  useFactory: async ({ size }, limits: Limits) => new Array<string>(Math.min(size, limits.most)),
  dispose: (list) => list.pop(),
});
same<typeof pool, FactoryProvider<Live<string[]>>>(true);
liveProvider({ provide: 'url', document: Db, useFactory: (db) => db.url, dispose: (url) => url.hostname });
liveProvider({ provide: 'url', document: Db, useFactory: ({ url }: ValueOf<typeof Db>) => url });
liveProvider<URL, { url: string }>({ provide: 'url', document: 'db', useFactory: ({ url }) => new URL(url) });
// @ts-expect-error -- a misspelt field
liveProvider({ provide: 'url', document: Db, useFactory: (db) => db.uri });
// @ts-expect-error -- another document's value
liveProvider({ provide: 'url', document: Db, useFactory: (flags: ValueOf<typeof Flags>) => flags });
// @ts-expect-error -- the factory gets only what is selected
liveProvider({ provide: 'url', document: Db, select: (db) => db.pool, useFactory: (db) => db.url });

@Injectable()
export class Injected {
  @InjectDocument(Db) private readonly property!: DocumentOf<typeof Db>;
  // @ts-expect-error -- another document's type
  @InjectDocument(Db) private readonly wrongProperty!: DocumentOf<typeof Flags>;

  constructor(
    @InjectDocument(Db) private readonly db: DocumentOf<typeof Db>,
    @InjectDocument(Flags) flags: LiveDocument<{ beta: boolean }>,
    @InjectDocument(Db) onlyRead: Pick<DocumentOf<typeof Db>, 'value'>,
    @InjectDocument('db') byKey: LiveDocument<{ unchecked: true }>,
    // @ts-expect-error -- another document's type
    @InjectDocument(Db) wrong: DocumentOf<typeof Flags>,
    // @ts-expect-error -- the value, and not the document
    @InjectDocument(Flags) value: ValueOf<typeof Flags>,
    // @ts-expect-error -- a misspelt field
    @InjectDocument(Flags) misspelt: LiveDocument<{ betta: boolean }>,
    @InjectDocument(Db) optional?: DocumentOf<typeof Db>,
  ) {}

  @OnDocument(Db)
  async whole({ url }: ValueOf<typeof Db>, { previous, signal }: ApplyContext<ValueOf<typeof Db>>) {}

  @OnDocument(Db)
  private part({ pool }: { pool: { size: number } }, context: ApplyContext) {
    return ['Only half of it'];
  }

  @OnDocument(Db)
  @OnDocument(Flags)
  nothing() {}

  // @ts-expect-error -- a misspelt field
  @OnDocument(Db)
  misspelt(value: { pol: { size: number } }) {}

  // @ts-expect-error -- the schema's input, and not its output
  @OnDocument(Db)
  input(value: { url: string }) {}

  // @ts-expect-error -- it cannot take every value
  @OnDocument(Region)
  narrow(region: 'eu') {}

  // @ts-expect-error -- the second argument is the context
  @OnDocument(Flags)
  previous(value: ValueOf<typeof Flags>, previous: ValueOf<typeof Flags>) {}
}

export async function opened(store: ConfigStore) {
  const db = await store.open(Db, { readOnly: true });
  same<typeof db, DocumentOf<typeof Db>>(true);
  await db.override({ pool: { size: 2 } });
  // @ts-expect-error -- a misspelt field
  await db.override({ pool: { sise: 2 } });
  // @ts-expect-error -- what is stored is the schema's input
  await db.set({ ...defaults, url: db.value.url });

  const operated = await store.operate(Db);
  await operated.set({ pool: { size: 2 } });
  await operated.override({ pool: { size: 2 } });
  const size = (await operated.read()).value?.pool?.size;
  same<typeof size, number | undefined>(true);
  // @ts-expect-error -- an operator sees no defaults
  await operated.update((old) => ({ pool: { size: old.pool.size + 1 } }));
  // @ts-expect-error -- a misspelt field
  await operated.override({ pol: { size: 2 } });
  await (await store.operate('db')).set({ unchecked: true });
}

export async function tested(testbed: BroadcastTestbed) {
  testbed.withDocument(Db, { pool: { size: 2 } }).withDocument(Region, 'us');
  // @ts-expect-error -- no such region
  testbed.withDocument(Region, 'mars');
  await testbed.setDocument(Db, { pool: { size: 2 } });
  await testbed.setDocument('db', 'anything');
  await testbed.overrideDocument('db', { unchecked: true });
  // @ts-expect-error -- a misspelt field
  await testbed.setDocument(Db, { pol: 2 });
  // @ts-expect-error -- a wrong type
  await testbed.overrideDocument(Flags, { beta: 'yes' });
  // @ts-expect-error -- a misspelt field
  await testbed.checkDocument(Flags, { betta: true });
  // @ts-expect-error -- a misspelt field
  await testbed.rollOut(Flags, { betta: true });
}
