import { Injectable } from '@nestjs/common';
import { BroadcastError } from '../../common/errors.js';
import { refuseUnknown } from '../../common/options.js';
import type { Subscription } from '../../common/subscription.js';
import { abridged } from '../feed/differences.js';
import type { DocumentEvent, EventPage, EventQuery, RequestEvent, WatchEventsOptions } from '../feed/types.js';
import { REQUEST_EVENTS } from '../feed/types.js';
import { checkKey } from '../replica/definition.js';
import { type DocumentDefinition, keyOf, optionsOf } from './define-document.js';
import { EventReader } from './event-reader.js';
import type { LiveDocument } from './live-document.js';
import { OpenDocuments } from './open-documents.js';
import { OperatedDocument } from './operated-document.js';
import { DocumentServices } from '../services.js';
import type { DocumentListing, DocumentOptions, OperateOptions, PartOf } from '../types.js';

/** Opens live documents. */
@Injectable()
export class ConfigStore {
  constructor(
    private readonly documents: OpenDocuments,
    private readonly services: DocumentServices,
  ) {}

  /**
   * Resolves once the document has a value to run on, and rejects with the cause if nothing that is stored is usable.
   * Opening a key again with the same options gives the same document. `options` add to a definition's.
   */
  async open<Value, Input = Value>(
    document: string | DocumentDefinition<Value, Input>,
    options: DocumentOptions<Value, Input> = {},
  ): Promise<LiveDocument<Value, Input>> {
    return this.documents.open(keyOf(document), optionsOf(document, options));
  }

  /** Like `operate` by key, with a definition's type. An operator sees only what is stored, which may be a part of the value. */
  operate<Value, Input>(
    definition: DocumentDefinition<Value, Input>,
    options?: OperateOptions,
  ): Promise<OperatedDocument<PartOf<Input>>>;
  /** Reads and changes a document that other instances hold, without holding it or being counted among them. */
  operate(key: string, options?: OperateOptions): Promise<OperatedDocument>;
  async operate(document: string | DocumentDefinition<unknown>, options: OperateOptions = {}): Promise<unknown> {
    const key = keyOf(document);
    if (optionsOf(document, {}).codec) {
      throw new BroadcastError('INVALID_OPTIONS', `"${key}" has a codec, so an operator sees its text. Pass its key.`);
    }
    checkKey(key, this.services.settings);
    refuseUnknown('operate', options, ['sealed']);
    return OperatedDocument.open(key, this.services, options);
  }

  /** A page of the feed: what has happened to the documents of this namespace, whoever did it. */
  events(query: EventQuery = {}): Promise<EventPage> {
    return new EventReader(this.services).page(query);
  }

  /** Gives each new event of the matching documents to `listener`, one at a time. This instance does not become their holder. */
  watch(
    keys: string | readonly string[],
    listener: (event: DocumentEvent) => unknown,
    options: WatchEventsOptions = {},
  ): Promise<Subscription> {
    return new EventReader(this.services).watch(keys, listener, options);
  }

  /** Files the event of a request for approval, once for each id. */
  async recordEvent({ diff, ...event }: RequestEvent): Promise<void> {
    checkKey(event.key, this.services.settings);
    if (!REQUEST_EVENTS.includes(event.type) || !/^[\w:.-]{1,100}$/.test(event.id)) {
      const message = `An event needs an id of up to 100 letters, digits or "_:.-", and a type of ${REQUEST_EVENTS.join(', ')}.`;
      throw new BroadcastError('INVALID_OPTIONS', message);
    }
    await this.services.filer.file([{ ...event, at: new Date().toISOString(), ...(diff && abridged(diff)) }]);
  }

  /** The documents that Redis records in this namespace, whoever holds them, by key. It scans the database. */
  async list(): Promise<DocumentListing[]> {
    const revisions = await this.services.connection.retry(() => this.services.documents.list());
    return [...revisions]
      .filter(([, { deleted }]) => !deleted)
      .map(([key, { number, id, at, by, overrides }]) => {
        const times = overrides?.map(({ id, from, until }) => ({ id, from, until }));
        return { key, revision: number, revisionId: id, at, by, ...(times && { overrides: times }) };
      })
      .sort((a, b) => (a.key < b.key ? -1 : 1));
  }
}
