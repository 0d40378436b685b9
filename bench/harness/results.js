const format = (number) => number.toLocaleString('en-US', { maximumSignificantDigits: 3 });

export function median(numbers) {
  const sorted = numbers.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export function printTable(head, rows) {
  const cells = [head, ...rows].map((row) => row.map((cell) => (typeof cell === 'number' ? format(cell) : cell)));
  const widths = head.map((_, column) => Math.max(...cells.map((row) => row[column].length)));
  cells.splice(
    1,
    0,
    widths.map((width) => '-'.repeat(width)),
  );
  for (const row of cells) console.log(`| ${row.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`);
  console.log();
}

/** A ratio to a skipped peer is left out. */
export function printRatio(what, ratio) {
  if (!Number.isNaN(ratio)) console.log(`${what}: ${format(ratio)}×`);
}

/** Measures each subject once a round, each round starting with another, so that a slow spell hits them alike. */
export async function interleave(subjects, rounds, measure) {
  const samples = new Map(subjects.map(({ name }) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < subjects.length; turn++) {
      const subject = subjects[(round + turn) % subjects.length];
      samples.get(subject.name).push(await measure(subject, round));
    }
  }
  const values = (name, field) => samples.get(name)?.map((sample) => sample[field]) ?? [];

  return {
    values,
    /** The median of each round's own ratio, which a machine that drifts disturbs less than a ratio of medians. */
    ratio: (field, a, b) => median(values(a.name, field).map((value, n) => value / values(b.name, field)[n])),
    /** The medians of the fields that `titles` names, and the range of the first. */
    print(titles) {
      const fields = Object.keys(titles);
      const row = ({ name }) => {
        const [first, ...rest] = fields.map((field) => values(name, field));
        const range = `${format(Math.min(...first))} to ${format(Math.max(...first))}`;
        return [name, `${format(median(first))} (${range})`, ...rest.map(median)];
      };
      printTable(['', ...Object.values(titles)], subjects.map(row));
    },
  };
}
