import { type Glob, isRun, type Part } from '../patterns/parts.js';

const NOTHING: readonly string[] = [];

/** The globs whose literal ends have these lengths, by those ends. */
interface GlobShelf<Value> {
  prefixLength: number;
  suffixLength: number;
  children: Map<string, PatternTrie<Value>>;
}

/**
 * Finds the patterns that may match a row of segments, in a time that does not depend on how many patterns there are.
 * It never misses one, but may offer one that does not match after all.
 */
export class PatternTrie<Value> {
  value: Value | undefined;
  private literals: Map<string, PatternTrie<Value>> | undefined;
  private shelves: GlobShelf<Value>[] | undefined;
  private run: PatternTrie<Value> | undefined;

  /** The node of a pattern, made if need be. */
  nodeFor(parts: readonly Part[], at = 0, pastRun = false): PatternTrie<Value> {
    const part = parts[at];
    if (part === undefined) return this;
    if (!isRun(part)) return this.childFor(part).nodeFor(parts, at + 1, pastRun);
    this.run ??= new PatternTrie();
    // A second run stands for all the rest. Trying every length of both would take quadratic time.
    return pastRun ? this.run : this.run.nodeFor(parts, at + 1, true);
  }

  /** Adds to `found` the values of the patterns that may match. A last empty segment is optional. */
  collect(segments: readonly string[], found: Value[], at = 0): Value[] {
    const segment = segments[at];
    if (segment === undefined || (segment === '' && at === segments.length - 1)) this.offer(found);
    if (this.run?.hasChildren) for (let end = at; end < segments.length; end++) this.run.collect(segments, found, end);
    this.run?.collect(NOTHING, found);
    if (segment === undefined) return found;

    this.literals?.get(segment)?.collect(segments, found, at + 1);
    if (!this.shelves) return found;
    for (const { prefixLength, suffixLength, children } of this.shelves) {
      const ends = segment.slice(0, prefixLength) + segment.slice(segment.length - suffixLength);
      children.get(ends)?.collect(segments, found, at + 1);
    }
    return found;
  }

  private get hasChildren(): boolean {
    return Boolean(this.literals ?? this.shelves ?? this.run);
  }

  private offer(found: Value[]): void {
    if (this.value !== undefined && !found.includes(this.value)) found.push(this.value);
  }

  private childFor(part: string | Glob): PatternTrie<Value> {
    const key = typeof part === 'string' ? part : part.prefix + part.suffix;
    const children =
      typeof part === 'string' ? (this.literals ??= new Map<string, PatternTrie<Value>>()) : this.shelfFor(part);
    let child = children.get(key);
    if (!child) children.set(key, (child = new PatternTrie()));
    return child;
  }

  private shelfFor({ prefix, suffix }: Glob): Map<string, PatternTrie<Value>> {
    this.shelves ??= [];
    let shelf = this.shelves.find((one) => one.prefixLength === prefix.length && one.suffixLength === suffix.length);
    if (!shelf)
      this.shelves.push((shelf = { prefixLength: prefix.length, suffixLength: suffix.length, children: new Map() }));
    return shelf.children;
  }
}
