import { types } from 'node:util';
import { logFailure } from '../../common/contain.js';
import { within } from '../../common/deadline.js';
import { BroadcastError, messageOf } from '../../common/errors.js';
import { finished } from '../../common/finished.js';
import { type StandardSchema, validate } from '../../common/schema.js';
import type { Content } from '../content/content.js';
import type { DocumentFormat } from '../content/format.js';
import { deepFreeze } from '../content/json-values.js';
import type { Usable } from './apply-runner.js';
import type { Check, CheckContext } from './types.js';

/** Whether the app's code said no, as opposed to not answering, or to Redis failing. */
const isRefusal = (error: unknown): boolean =>
  error instanceof BroadcastError && (error.code === 'INVALID_VALUE' || error.code === 'TOO_LARGE');

/** Turns content into the value that the app gets, by way of its schema and its `check`. */
export class Validator<Value> {
  private readonly values = new WeakMap<Content, Promise<Value>>();

  constructor(
    private readonly key: string,
    private readonly format: DocumentFormat,
    private readonly options: {
      schema?: StandardSchema<Value, unknown>;
      check?: Check<Value>;
      summarize?: (before: Value, after: Value) => string;
    },
    private readonly handlerMs: number,
  ) {}

  /** The schema's output, frozen. Throws with the cause. */
  valueOf(content: Content): Promise<Value> {
    const value = this.values.get(content) ?? this.parse(content);
    this.values.set(content, value);
    return value;
  }

  /** Like `valueOf`, and also runs `check`. `previous` is the content of the context's previous value. */
  async checked(content: Content, context: CheckContext<Value>, previous?: Content): Promise<Value> {
    const { check } = this.options;
    const value = await this.valueOf(content);
    if (check) await this.run('check', [content, previous], async () => finished(check(value, context)));
    return value;
  }

  /** A valid value is not refused for want of a line in the history. */
  summaryOf(before: Usable<Value> | undefined, after: Pick<Usable<Value>, 'content' | 'value'>): string | undefined {
    const conceal = (text: string): string => this.format.conceal(text, [after.content, before?.content]);
    try {
      const summary = before && this.options.summarize?.(before.value, after.value);
      return summary && conceal(summary);
    } catch (error) {
      logFailure(`Summarizing a change of "${this.key}"`, conceal(messageOf(error)));
      return undefined;
    }
  }

  private async parse(content: Content): Promise<Value> {
    const { format, options } = this;
    const { schema } = options;
    if (!schema) return format.inputOf(content) as Value;
    // A schema may change what it is given.
    const input = format.copyOf(content);
    const output = await this.run('schema', [content], () => validate(schema, input)).catch((error: unknown) => {
      if (!isRefusal(error)) this.values.delete(content);
      throw error;
    });
    content.output = output;
    return deepFreeze(output);
  }

  private async run<T>(name: string, about: (Content | undefined)[], work: () => T | Promise<T>): Promise<T> {
    const timeout = `The ${name} took longer than timing.handlerMs (${this.handlerMs} ms).`;
    let isLate = false;
    try {
      const result = work();
      if (!types.isPromise(result)) return result;
      return await within(this.handlerMs, result, () => {
        isLate = true;
        throw new BroadcastError('TIMEOUT', timeout);
      });
    } catch (error) {
      throw isLate ? error : this.format.invalid(error, about);
    }
  }
}
