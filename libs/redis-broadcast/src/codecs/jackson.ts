import type { MessageCodec } from './codec.js';

const MESSAGE_CLASS = 'org.jeecg.common.base.BaseMap';
const CLASS_MEMBER = '@class';

/** A qualified class name such as `java.util.ArrayList`, or an array class such as `[Ljava.lang.String;`. */
const CLASS_NAME = /^(?:(?:[a-z_][\w$]*\.)+[A-Z][\w$]*|\[+(?:[BCDFIJSZ]|L[\w$.]+;))$/;
const NUMBER_CLASS = /^java\.(?:lang\.(?:Long|Short|Byte|Float|Double|Integer)|math\.Big(?:Decimal|Integer))$/;
const DATE_CLASS = /^java\.(?:util\.Date|sql\.Timestamp)$/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"?|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
const LONG_LIMIT = 2n ** 63n;

/**
 * Jackson with default typing, as JeecgBoot sets it up. Reads both the wrapper-array and the `@class` shape, and writes
 * the wrapper array, which every version accepts. A number with more digits than a JavaScript number holds is read as
 * a string. A `bigint` is written as a Long and a `Date` as a Date.
 */
export const jacksonCodec: MessageCodec = {
  encode: (message) => JSON.stringify([MESSAGE_CLASS, tagMembers(message)]),
  decode: (text) => untag(JSON.parse(text.replace(STRING_OR_NUMBER, quoteIfInexact))),
};

function quoteIfInexact(token: string): string {
  return token.startsWith('"') || isExact(token) ? token : `"${token}"`;
}

function isExact(number: string): boolean {
  if (/^-?\d+$/.test(number)) return Number.isSafeInteger(Number(number));
  // Java prints a double in up to 17 digits; only a BigDecimal has more.
  return number.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '').length <= 17;
}

function untag(value: unknown): unknown {
  if (!Array.isArray(value)) return untagContents(value);
  const [type, contents] = value as unknown[];
  if (value.length !== 2 || typeof type !== 'string' || !CLASS_NAME.test(type)) return untagContents(value);
  if (DATE_CLASS.test(type)) return new Date(contents as number | string);
  if (NUMBER_CLASS.test(type) && typeof contents === 'string') return exactNumber(type, contents);
  return untagContents(contents);
}

function exactNumber(type: string, text: string): number | string {
  const fits = type === 'java.math.BigDecimal' ? String(Number(text)) === text : isExact(text);
  return fits ? Number(text) : text;
}

function untagContents(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(untag);
  if (typeof value !== 'object' || value === null) return value;
  const members = Object.entries(value).filter(([name]) => name !== CLASS_MEMBER);
  return Object.fromEntries(members.map(([name, member]) => [name, untag(member)]));
}

function tag(value: unknown): unknown {
  if (typeof value === 'bigint') {
    return [value >= -LONG_LIMIT && value < LONG_LIMIT ? 'java.lang.Long' : 'java.math.BigInteger', String(value)];
  }
  if (typeof value !== 'object' || value === null) return value;
  if (Object.prototype.toString.call(value) === '[object Date]') return ['java.util.Date', (value as Date).getTime()];
  if ('toJSON' in value && typeof value.toJSON === 'function') return tag((value as { toJSON(): unknown }).toJSON());
  if (Array.isArray(value)) return ['java.util.ArrayList', value.map(tag)];
  return ['java.util.LinkedHashMap', tagMembers(value)];
}

function tagMembers(object: object): Record<string, unknown> {
  if (CLASS_MEMBER in object) throw new Error(`"${CLASS_MEMBER}" is reserved by Jackson`);
  return Object.fromEntries(Object.entries(object).map(([name, member]) => [name, tag(member)]));
}
