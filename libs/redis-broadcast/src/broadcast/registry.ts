import { Injectable } from '@nestjs/common';
import { BroadcastError, messageOf } from '../common/errors.js';
import { refuseUnknown } from '../common/options.js';
import { Presence } from '../fleet/presence.js';
import { resolveSchema, type StandardSchema, validate } from '../common/schema.js';
import type { Subscription } from '../common/subscription.js';
import { Dispatcher } from '../handlers/dispatcher.js';
import type { BroadcastName, GapListener, Handler, HandlerOptions, PayloadOf } from '../handlers/types.js';

/** Adds and removes handlers at run time. */
@Injectable()
export class HandlerRegistry {
  constructor(
    private readonly dispatcher: Dispatcher,
    private readonly presence: Presence,
  ) {}

  /** Adds a handler beside any others of that name. Resolves once the fleet expects this instance to answer to it. */
  async register<Name extends BroadcastName, Payload extends PayloadOf<Name, unknown> = PayloadOf<Name, Fields>>(
    name: Name,
    handler: Handler<Payload>,
    options: HandlerOptions<Payload> = {},
  ): Promise<Subscription> {
    refuseUnknown('a handler', options, ['schema']);
    const { schema } = options;
    if (typeof name !== 'string' || !name || typeof handler !== 'function') {
      throw new BroadcastError('INVALID_LISTENER', 'A handler needs a non-empty name and a function.');
    }
    const checked = schema ? validated(handler, await resolveSchema(name, schema)) : (handler as Handler);
    const remove = this.dispatcher.add(name, checked);
    await this.presence.announce();
    return {
      unsubscribe: () => {
        remove();
        return this.presence.announce();
      },
    };
  }

  /** Calls `listener` whenever messages may have been missed, before the messages that follow the gap. */
  onGap(listener: GapListener): Promise<Subscription> {
    const remove = this.dispatcher.addGapListener(listener);
    return Promise.resolve({ unsubscribe: () => Promise.resolve(remove()) });
  }
}

type Fields = Record<string, unknown>;

function validated<Payload>(handler: Handler<Payload>, schema: StandardSchema<Payload, unknown>): Handler {
  return async (payload, context) => {
    const valid = await Promise.resolve()
      .then(() => validate(schema, payload))
      .catch((error: unknown) => {
        throw new BroadcastError('INVALID_PAYLOAD', `Invalid payload: ${messageOf(error)}`);
      });
    return handler(valid, context);
  };
}
