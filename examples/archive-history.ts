// Appends new broadcasts to a JSON Lines file, then exits. Run it more often than the log expires, say from cron.
import { existsSync } from 'node:fs';
import { appendFile, readFile, rename, writeFile } from 'node:fs/promises';
import { NestFactory } from '@nestjs/core';
import { BroadcastHistory, type HistoryQuery, RedisBroadcastModule } from 'nestjs-redis-broadcast';

const file = process.argv[2] ?? 'broadcasts.jsonl';
const cursorFile = `${file}.cursor`;
const redis = process.env.REDIS_URL ?? 'redis://localhost:6379';
// Pass the namespace, channel, codec and retention of the apps that publish, if they set any.
const app = await NestFactory.createApplicationContext(RedisBroadcastModule.forRoot({ redis, app: 'archiver' }));

try {
  let query: HistoryQuery = existsSync(cursorFile)
    ? { after: (await readFile(cursorFile, 'utf8')).trim() }
    : { since: 0 };
  for (let more = true; more;) {
    const page = await app.get(BroadcastHistory).read(query);
    const lines = [...(page.gap ? [{ gap: page.gap }] : []), ...page.messages];
    await appendFile(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
    // The cursor is saved last, so a crash can repeat a page but never skip one.
    await writeFile(`${cursorFile}.new`, page.cursor);
    await rename(`${cursorFile}.new`, cursorFile);
    query = { after: page.cursor };
    more = page.more;
  }
} finally {
  await app.close();
}
