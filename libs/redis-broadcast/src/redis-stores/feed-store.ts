import type { CommandConnection } from '../redis/command-connection.js';
import { sideKey } from '../settings/keys.js';
import type { Settings } from '../settings/settings.js';
import type { EventName, EventTexts, FeedListing, FeedRange, FeedStore, PlacedEvent } from '../stores/feed-store.js';
import { FEED_BYTES, spellName } from '../stores/feed-store.js';
import { ANNOUNCE, DROP_VALUES, FEED_KEYS, FILE, LIST } from './feed-scripts.js';

export class RedisFeedStore implements FeedStore {
  readonly channel: string;
  private readonly keys: string[];

  constructor(
    private readonly settings: Settings,
    private readonly connection: CommandConnection,
  ) {
    this.keys = FEED_KEYS.map((name) => this.key(name));
    // Channels are shared by all of a server's databases, but keys are not.
    this.channel = this.key(`filed:${settings.endpoint.db}`);
  }

  async file(events: readonly (EventName & EventTexts)[]): Promise<void> {
    const args = events.flatMap((event) => [spellName(event), event.text, event.values ?? '']);
    await this.connection.run(FILE, this.keys, [this.channel, FEED_BYTES, ...args]);
  }

  async announce(event: EventName): Promise<void> {
    await this.connection.run(ANNOUNCE, this.keys, [spellName(event)]);
  }

  async withdraw(events: readonly EventName[]): Promise<void> {
    await this.connection.send((client) => client.zrem(this.key('announced'), events.map(spellName)));
  }

  async list({ above, below, count, newestFirst, seen = 0, graceMs }: FeedRange): Promise<FeedListing> {
    const args = [above, below ?? '+inf', count, Number(newestFirst === true), seen, Math.ceil(graceMs)];
    const [listed, last, hasLost, thinned, overdue] = await this.connection.run(LIST, this.keys, args);
    const events = listed.flatMap((name, n): PlacedEvent[] =>
      n % 2 === 0 ? [{ ...parse(name), place: Number(listed[n + 1]) }] : [],
    );
    return { events, last: Number(last), hasLost: hasLost === 1, thinned, overdue: overdue.map(parse) };
  }

  async read(events: readonly EventName[]): Promise<(EventTexts | undefined)[]> {
    const readFrom = (hash: string): Promise<(string | null)[]> =>
      this.connection.send((client) => client.hmget(this.key(hash), ...events.map(spellName)));
    const [values, texts] = await Promise.all([readFrom('values'), readFrom('texts')]);
    return texts.map((text, n) => (text === null ? undefined : { text, values: values[n] ?? undefined }));
  }

  async dropValues(key: string): Promise<void> {
    let after: string | null = '';
    while (after !== null) after = await this.connection.run(DROP_VALUES, this.keys, [key, after]);
  }

  private key(name: string): string {
    const { prefix } = this.settings;
    return sideKey(prefix, `${prefix}document-feed`, `feed:${name}`);
  }
}

function parse(name: string): EventName {
  const space = name.indexOf(' ');
  return { id: name.slice(0, space), key: name.slice(space + 1) };
}
