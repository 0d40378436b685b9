import { isSameName, isSameVariable } from './header-names.js';

/** Header lines in their order and spelling, as Node and undici take them: `[name, value, name, value, ...]`. */
export class HeaderList {
  constructor(readonly raw: string[] = []) {}

  /** The value of the first line with this name. */
  get(name: string): string | undefined {
    for (let at = 0; at < this.raw.length; at += 2)
      if (isSameName(this.raw[at] as string, name)) return this.raw[at + 1];
    return undefined;
  }

  /** The value of each line with this name. */
  all(name: string): string[] {
    const values: string[] = [];
    for (let at = 0; at < this.raw.length; at += 2) {
      if (isSameName(this.raw[at] as string, name)) values.push(this.raw[at + 1] as string);
    }
    return values;
  }

  /** The values of all lines with this name, separated by commas. Empty if there are none. */
  joined(name: string): string {
    return this.count(name) > 1 ? this.all(name).join() : (this.get(name) ?? '');
  }

  /** How many lines have this name. */
  count(name: string): number {
    let lines = 0;
    for (let at = 0; at < this.raw.length; at += 2) if (isSameName(this.raw[at] as string, name)) lines++;
    return lines;
  }

  /** Whether any line's name, as it is spelt, passes the test. */
  hasName(test: (name: string) => boolean): boolean {
    for (let at = 0; at < this.raw.length; at += 2) if (test(this.raw[at] as string)) return true;
    return false;
  }

  /** Whether the header is absent or has only empty values. */
  isBlank(name: string): boolean {
    return this.all(name).every((value) => value.trim() === '');
  }

  add(name: string, value: string): void {
    this.raw.push(name, value);
  }

  /** Leaves this as the header's only value, in any spelling that `remove` knows. */
  set(name: string, value: string): void {
    this.remove(name);
    this.add(name, value);
  }

  /** Also removes what a CGI, WSGI or PHP server would take for this header, such as `X_User` for `X-User`. */
  remove(name: string): void {
    for (let at = this.raw.length - 2; at >= 0; at -= 2) {
      if (isSameVariable(this.raw[at] as string, name)) this.raw.splice(at, 2);
    }
  }

  /** Replaces a header's lines by what `change` makes of their values. */
  update(name: string, change: (values: string[]) => string[]): void {
    const values = change(this.all(name));
    this.remove(name);
    for (const value of values) this.add(name, value);
  }

  lines(): [name: string, value: string][] {
    return this.raw.flatMap((name, at): [string, string][] => (at % 2 ? [] : [[name, this.raw[at + 1] as string]]));
  }

  /** A copy without the lines whose name, as it is spelt, is `unwanted`. */
  without(unwanted: (name: string) => boolean): HeaderList {
    const kept: string[] = [];
    for (let at = 0; at < this.raw.length; at += 2) {
      const name = this.raw[at] as string;
      if (!unwanted(name)) kept.push(name, this.raw[at + 1] as string);
    }
    return new HeaderList(kept);
  }
}
