// Spring's `${name}` and `${name:default}`. The environment of this process is never asked: it is not Spring's, and
// whoever may write routes could send its secrets to an upstream.
import { refusal } from '#admin';
import { isRecord, relaxed } from '../routing/index.js';
import { BOTH_NAMES } from '../settings/names.js';

const MOST_NESTED = 32;

/** `shop.base-url` may be given as SHOP_BASE_URL or SHOP_BASEURL, as in Spring's environment. */
const asVariable = (name: string): string => relaxed(name).replaceAll('.', '');

/** The index of the first `wanted` that is not inside braces, or -1. */
function outsideBraces(text: string, wanted: string, from: number): number {
  let depth = 0;
  for (let at = from; at < text.length; at++) {
    if (text[at] === wanted && depth === 0) return at;
    if (text[at] === '{') depth++;
    else if (text[at] === '}') depth--;
  }
  return -1;
}

/** Fills placeholders in from the command line's variables, then the file, then their defaults. */
export class Placeholders {
  /** The names that took their default. */
  readonly defaulted = new Set<string>();
  private readonly variables: Map<string, string>;
  private readonly values = new Map<string, string | undefined>();
  private readonly resolving: string[] = [];
  private depth = 0;

  constructor(
    variables: Record<string, string>,
    private readonly inFile: (name: string) => string | undefined,
    /** How much text may be put in. Placeholders that name each other can make a few lines stand for gigabytes. */
    private charactersLeft: number,
  ) {
    const given = Object.entries(variables);
    this.variables = new Map([...given.map(([name, value]) => [asVariable(name), value] as const), ...given]);
  }

  /** Fills in all text within a value. What has no value, or is among `kept`, stays as it is. */
  fill(value: unknown, kept?: ReadonlySet<unknown>): unknown {
    if (typeof value === 'string') return this.fillText(value, kept);
    if (Array.isArray(value)) return value.map((item) => this.fill(item, kept));
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, this.fill(member, kept)]));
  }

  private fillText(text: string, kept?: ReadonlySet<unknown>): string {
    if (this.depth >= MOST_NESTED) throw refusal(422, `Placeholders are nested over ${MOST_NESTED} deep.`);
    this.depth++;
    let [filled, done] = ['', 0];
    for (const { index: start } of text.matchAll(/(?<!\\)\$\{/g)) {
      if (start < done) continue;
      const end = outsideBraces(text, '}', start + 2);
      if (end < 0) break;
      const inner = text.slice(start + 2, end);
      const value = kept?.has(inner) ? undefined : this.resolve(inner);
      this.charactersLeft -= value?.length ?? 0;
      if (this.charactersLeft < 0)
        throw refusal(413, `With its placeholders filled in, the content is over ${BOTH_NAMES.maxBodyBytes}.`);
      filled += text.slice(done, start) + (value ?? `\${${inner}}`);
      done = end + 1;
    }
    this.depth--;
    return filled + text.slice(done);
  }

  private resolve(inner: string): string | undefined {
    const colon = outsideBraces(inner, ':', 0);
    const name = this.fillText(colon < 0 ? inner : inner.slice(0, colon));
    const value = this.valueOf(name);
    if (value !== undefined || colon < 0) return value;
    this.defaulted.add(name);
    return this.fillText(inner.slice(colon + 1));
  }

  private valueOf(name: string): string | undefined {
    if (this.values.has(name)) return this.values.get(name);
    if (this.resolving.includes(name)) {
      throw refusal(422, `The placeholder \${${name}} is defined by itself. Give it a value, as with --var.`);
    }
    const written = this.variables.get(name) ?? this.variables.get(asVariable(name)) ?? this.inFile(name);
    this.resolving.push(name);
    const value = written === undefined ? undefined : this.fillText(written);
    this.resolving.pop();
    this.values.set(name, value);
    return value;
  }
}
