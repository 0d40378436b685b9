import type { DocumentEvent } from 'nestjs-redis-broadcast';
import { describeDifference, describeEvent, describeUptake } from '../contract/event-words.js';

const MOST_DIFFERENCES = 10;
/** A block of Slack's takes 3,000 characters. */
const LONGEST_LINE = 1000;
const WORD_JOINER = '\u2060';

/** The body for an incoming webhook of Slack, or of a chat that takes the same. */
export function slackMessage(event: DocumentEvent): object {
  const { reason, cause, diff = [], isDiffCut, fleet } = event;
  const lines = [
    describeEvent(event),
    reason && `Reason: ${reason}`,
    cause,
    ...diff.slice(0, MOST_DIFFERENCES).map((difference) => `• ${describeDifference(difference)}`),
    (isDiffCut || diff.length > MOST_DIFFERENCES) && '• and more',
    fleet && describeUptake(fleet),
  ];
  const texts = lines.flatMap((line) => (line ? [inert(line)] : []));
  return {
    text: texts.join('\n'),
    blocks: blocksOf(texts).map((text) => ({ type: 'section', text: { type: 'plain_text', text, emoji: false } })),
    ...{ mrkdwn: false, parse: 'none', unfurl_links: false },
  };
}

/** One line that can neither mention nor link, also in a chat that reads `text` as Markdown. */
function inert(line: string): string {
  const escaped = line
    .replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, ' ')
    .replace(/@|:(?=\/\/)|\](?=\()|\bwww(?=\.)/gi, `$&${WORD_JOINER}`)
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
  if (escaped.length <= LONGEST_LINE) return escaped;
  return `${escaped.slice(0, LONGEST_LINE).replace(/&\w*$|[\uD800-\uDBFF]$/, '')}…`;
}

function blocksOf(lines: string[]): string[] {
  const blocks: string[] = [];
  for (const line of lines) {
    const last = blocks.at(-1);
    if (last !== undefined && last.length <= LONGEST_LINE) blocks[blocks.length - 1] = `${last}\n${line}`;
    else blocks.push(line);
  }
  return blocks;
}
