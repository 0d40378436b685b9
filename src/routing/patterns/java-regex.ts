import { RE2JS } from 're2js';

export const quote = (literal: string): string => literal.replace(/[\\^$.|?*+()[\]{}]/g, '\\$&');

export class JavaRegex {
  private readonly program: RE2JS;

  constructor(
    readonly source: string,
    readonly use: 'whole' | 'search',
  ) {
    this.program = RE2JS.compile(source);
  }

  get groupCount(): number {
    return this.program.groupCount();
  }

  matches(text: string): boolean {
    return this.program.matches(text);
  }

  groups(text: string): string[] | undefined {
    const matcher = this.program.matcher(text);
    if (!matcher.matches()) return undefined;
    return Array.from({ length: this.groupCount + 1 }, (_, group) => matcher.group(group) ?? '');
  }
}
