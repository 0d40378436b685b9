import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import { Dispatcher } from '../broadcast/dispatcher.js';
import { BroadcastError, messageOf } from '../errors.js';
import { Fleet } from '../fleet/fleet.js';
import { Presence } from '../fleet/presence.js';
import { Survey } from '../fleet/survey.js';
import { RedisConnection } from '../redis/connection.js';
import { isMisconfiguration } from '../redis/failures.js';
import { Settings } from '../settings.js';
import { DocumentFormat } from './format.js';
import { Holder } from './holder.js';
import { hintName, LiveDocument } from './live-document.js';
import { type Parts, Replica } from './replica.js';
import { Snapshot } from './snapshot.js';
import { DocumentStorage } from './storage.js';
import type { DocumentOptions } from './types.js';

/** Opens live documents. */
@Injectable()
export class ConfigStore {
  private readonly opened = new Map<string, { options: { refreshHandler?: string }; document: Promise<unknown> }>();
  private readonly running: { catchUp(): Promise<unknown>; close(): Promise<void> }[] = [];

  constructor(
    private readonly settings: Settings,
    private readonly connection: RedisConnection,
    private readonly dispatcher: Dispatcher,
    private readonly presence: Presence,
    private readonly survey: Survey,
    private readonly fleet: Fleet,
  ) {}

  /**
   * Resolves once the snapshot and, if Redis is reachable, the key have been read. Opening a key again with the same
   * options gives the same document.
   */
  async open<Value, Input = Value>(
    key: string,
    options: DocumentOptions<Value, Input>,
  ): Promise<LiveDocument<Value, Input>> {
    if (typeof key !== 'string' || !key) throw new BroadcastError('INVALID_OPTIONS', 'A document needs a key.');
    const earlier = this.opened.get(key);
    if (earlier && !sameOptions(earlier.options, options)) {
      throw new BroadcastError('INVALID_OPTIONS', `"${key}" is already open with other options. Define them once.`);
    }
    if (earlier) return earlier.document as Promise<LiveDocument<Value, Input>>;

    const { refreshHandler } = options;
    if (refreshHandler && [...this.opened.values()].some((other) => other.options.refreshHandler === refreshHandler)) {
      throw new BroadcastError(
        'INVALID_OPTIONS',
        `"${key}" needs a refreshHandler of its own: an answer covers one document.`,
      );
    }
    const document = this.assemble(key, options).then((parts) => this.start(parts));
    this.opened.set(key, { options, document });
    return document.catch((error: unknown) => {
      this.opened.delete(key);
      this.presence.documents.delete(key);
      throw error;
    });
  }

  /** @internal */
  async close(): Promise<void> {
    await Promise.all(this.running.splice(0).map((document) => document.close()));
  }

  /** @internal A write between a document's first read and joining the fleet has not waited for this instance. */
  async catchUp(): Promise<void> {
    await Promise.all(this.running.map((document) => document.catchUp()));
  }

  /** @internal */
  protected storageOf(key: string): DocumentStorage {
    return new DocumentStorage(key, this.settings, this.connection);
  }

  private async assemble<Value, Input>(
    key: string,
    options: DocumentOptions<Value, Input>,
  ): Promise<Parts<Value, Input>> {
    const { settings, connection, presence } = this;
    const { timing, limits, snapshotDir } = settings;
    const format = new DocumentFormat(key, options, limits);
    const initial = await format.write(options.initial).catch((cause: unknown) => {
      throw new BroadcastError('INVALID_OPTIONS', `Fix the document's "initial". ${messageOf(cause)}`, { cause });
    });
    const holder = new Holder(key, initial, options.apply, timing, (status) => presence.documents.set(key, status));
    const snapshot = snapshotDir ? new Snapshot(snapshotDir, key, settings) : undefined;
    presence.documents.set(key, holder.status);
    return { key, options, timing, connection, storage: this.storageOf(key), format, holder, snapshot };
  }

  private async start<Value, Input>(parts: Parts<Value, Input>): Promise<LiveDocument<Value, Input>> {
    const { settings, connection, dispatcher, presence, survey, fleet } = this;
    const replica = new Replica(parts);
    const document = new LiveDocument(parts, replica, { survey, presence, fleet, address: settings.address });
    await replica.loadSnapshot();
    await replica.sync('thorough').catch((error: unknown) => {
      if (isMisconfiguration(error)) throw connection.misconfigured(messageOf(error));
    });

    dispatcher.add(hintName(parts.key), (_, context) => document.reload(context), { eager: true });
    const stopGaps = dispatcher.addGapListener(() => replica.sync('thorough').catch(() => undefined));
    // A new connection may lead to a Redis whose last audit says nothing about what this instance missed.
    const stopTicks = connection.everyHeartbeat(hintName(parts.key), () =>
      replica.sync(replica.readAt < performance.now() - connection.connectedMs ? 'thorough' : 'quick'),
    );
    const catchUp = (): Promise<unknown> => replica.sync('quick').catch(() => undefined);
    const close = async (): Promise<void> => {
      stopGaps();
      stopTicks();
      parts.holder.close();
      await parts.snapshot?.close();
    };
    this.running.push({ catchUp, close });
    await presence.announce();
    await catchUp();
    return document;
  }
}

/** Schemas, codecs and functions must be the very same; `initial` only has to be equal. */
function sameOptions(a: object, b: object): boolean {
  const [first, second] = [a, b] as [Record<string, unknown>, Record<string, unknown>];
  return Object.keys({ ...a, ...b }).every((name) =>
    name === 'initial' ? isDeepStrictEqual(first[name], second[name]) : first[name] === second[name],
  );
}
