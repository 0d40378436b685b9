import type { DocumentCodec } from 'nestjs-redis-broadcast';
import { sharedEnds } from './shared-ends.js';

/** A table as compact JSON. Route `n` stands between the bracket or comma at `marks[n]` and the one at `marks[n + 1]`. */
interface Layout {
  text: string;
  routes: readonly unknown[];
  marks: number[];
}

/** The greatest count up to `most` that `holds`, given that it holds for none and then stops holding for good. */
function longest(most: number, holds: (count: number) => boolean): number {
  let least = 0;
  while (least < most) {
    const middle = Math.ceil((least + most) / 2);
    if (holds(middle)) least = middle;
    else most = middle - 1;
  }
  return least;
}

/**
 * Plain JSON, at the cost of what changed: the routes before and after the part that differs from the last table are
 * not parsed or written again. They stay the very same objects, so nobody may alter a route.
 */
export class TableCodec implements DocumentCodec {
  private last: Layout = { text: '[]', routes: [], marks: [0] };

  encode(routes: unknown[]): string {
    const { text, marks, routes: old } = this.last;
    const [head, tail] = sharedEnds(old, routes);
    const between = routes.slice(head, routes.length - tail);
    const pieces = [
      text.slice(1, marks[head]),
      JSON.stringify(between).slice(1, -1),
      text.slice((marks[old.length - tail] as number) + 1, -1),
    ];
    return `[${pieces.filter(Boolean).join()}]`;
  }

  decode(text: string): unknown {
    try {
      if (text !== this.last.text) this.last = this.follow(text);
      return [...this.last.routes];
    } catch {
      return JSON.parse(text);
    }
  }

  /** Throws unless the text is a list as `encode` writes it. */
  private follow(text: string): Layout {
    const { text: oldText, routes: old, marks } = this.last;
    const markAt = (n: number): number => marks[n] as number;
    const growth = text.length - oldText.length;
    // Each end stops at a comma, which leaves at least one route between them.
    const head = longest(old.length - 1, (n) => text.slice(0, markAt(n) + 1) === oldText.slice(0, markAt(n) + 1));
    const tail = longest(old.length - 1 - head, (n) => {
      const from = markAt(old.length - n);
      return from + growth > markAt(head) && text.slice(from + growth) === oldText.slice(from);
    });
    const [start, end] = [markAt(head), tail > 0 ? markAt(old.length - tail) + growth : text.length - 1];
    const source = text.slice(start + 1, end);
    const between = JSON.parse(`[${source}]`) as unknown[];
    const written = between.map((route) => JSON.stringify(route));
    if (!source || written.join() !== source || text[0] !== '[' || text.at(-1) !== ']') throw new Error('not compact');

    let mark = start;
    return {
      text,
      routes: old.slice(0, head).concat(between, old.slice(old.length - tail)),
      marks: marks.slice(0, head + 1).concat(
        written.map(({ length }) => (mark += length + 1)),
        marks.slice(marks.length - tail).map((later) => later + growth),
      ),
    };
  }
}
