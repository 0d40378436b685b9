import type { Layering } from '../../../libs/redis-broadcast/src/stores/revision.js';
import { ropeOf } from '../../../libs/redis-broadcast/src/stores/rope.js';
import { StoredDocument } from '../../../libs/redis-broadcast/src/testing/memory-documents.js';
import { MemoryServer } from '../../../libs/redis-broadcast/src/testing/memory-server.js';
import { parseOpened, sealedJson } from '../app/secrets.js';
import { describeValue, KEY, type Value } from '../app/value.js';
import type { History } from '../history.js';
import type { Layer } from '../layers/model.js';
import { copyOf } from './copy.js';
import { EPOCH } from './scheduler.js';

type Data = MemoryServer['data'];

const valueOf = (bytes): Value | undefined => (bytes?.length ? parseOpened(bytes.toString()) : undefined);

const timeOf = (text?: string) => (text ? Date.parse(text) - EPOCH : undefined);

const overridesOf = ({ overrides = [] }: Layering): Layer[] =>
  parseOpened(JSON.stringify(overrides)).map(({ by, values, to, where, from, until, forMs }) => {
    return { write: by, values, to, where, from: timeOf(from), until: timeOf(until), forMs };
  });

/** The one Redis. It tells the history what it really holds, whatever the instances believe. */
export class SimulatedRedis {
  readonly server = new MemoryServer();
  /** It takes no connection before this time. */
  downUntil = 0;
  /** A rollout's record may outlast its value, if Redis is wiped between the two. */
  private readonly proposals = new Map<string, unknown>();
  private seen: { bytes?: unknown; revisionId?: string; rollout?: string } = {};

  constructor(private readonly history: History) {}

  get isRollingOut() {
    return this.server.data.rollouts.get(KEY)?.last?.state === 'active';
  }

  get overrides() {
    return this.server.data.documents.get(KEY)?.stored?.overrides ?? [];
  }

  get filed() {
    return new Set(
      [...this.server.data.feeds.values()].flatMap(({ events }) => [...events.values()].map(({ id }) => id)),
    );
  }

  dump(): Data {
    return copyOf(this.server.data);
  }

  /** Without a dump, it is left empty. */
  restore(dump?: Data) {
    for (const [name, part] of Object.entries(this.server.data)) {
      part.clear();
      for (const [key, value] of copyOf(dump?.[name] ?? [])) part.set(key, value);
    }
    this.history.losses.push(this.history.now);
    this.record('Redis', true);
  }

  valueAt(key: string) {
    return valueOf(this.server.data.documents.get(key)?.bytes);
  }

  /** As another program's SET or DEL. It has the secret keys, if the run has. */
  setKey(value?: Value, key = KEY) {
    const { documents } = this.server.data;
    if (!documents.has(key)) documents.set(key, new StoredDocument());
    documents.get(key).bytes = value && ropeOf(this.history.isSealed ? sealedJson(key, value) : JSON.stringify(value));
    this.record('another program');
  }

  onCommand(sender: string, command: string, args: unknown[]) {
    if (command === 'documents.doubtfulAmong') this.history.sweeps++;
    if (command === 'documents.archive' && args[0] === KEY) {
      const { id } = args[1].revision;
      this.history.displaced.push({ id, at: this.history.note(sender, `puts ${id} in the history as displaced`) });
    }
    for (const { id, key, text } of command === 'feed.file' ? args[0] : []) {
      const { type, by } = JSON.parse(text);
      if (key === KEY && (type === 'changed' || type === 'deleted'))
        this.history.events.push({ id, by, at: this.history.now });
    }
    for (const id of command === 'documents.dropNotes' ? args[1] : []) this.history.noteDrops.set(id, this.history.now);
    if (command === 'documents.saveProposal') this.proposals.set(args[1] as string, args[2]);
    this.record(sender);
  }

  private record(by: string, isLoss = false) {
    const { history, seen } = this;
    const { bytes, stored, history: kept } = this.server.data.documents.get(KEY) ?? {};
    if (stored && !history.revisions.has(stored.id)) {
      const value = valueOf(kept.find(({ revision }) => revision.id === stored.id).bytes);
      const { id, by, ancestors } = stored;
      const overrides = overridesOf(stored);
      history.revisions.set(id, { id, by, parentId: ancestors[0], value, overrides, at: history.now });
      if (overrides.length > 0) history.note('Redis', `has in ${id} the overrides ${JSON.stringify(overrides)}`);
    }
    if (bytes !== seen.bytes || stored?.id !== seen.revisionId) {
      const value = valueOf(bytes);
      const revision = stored ? `revision ${stored.number} (${stored.id})` : 'no revision';
      const at = history.note(by, `leaves Redis with ${describeValue(value)}, ${revision}`);
      history.keyStates.push({ at, value, revisionId: stored?.id, isLoss });
    }
    const { id, state, text } = this.server.data.rollouts.get(KEY)?.last ?? {};
    if (state === 'active' && !history.candidates.has(id)) {
      // A large value is saved as a change to its parent. Runs with layers, which judge candidates, have none.
      const proposal = String(this.proposals.get(id));
      const value = proposal.startsWith('{') ? parseOpened(proposal) : undefined;
      history.candidates.set(id, { id, value, overrides: overridesOf(JSON.parse(text)), at: history.now });
    }
    const rollout = id && `rollout ${id} ${state}`;
    if (rollout && rollout !== seen.rollout) {
      history.rolloutStates.push({ id, state, at: history.note(by, `leaves Redis with ${rollout}`) });
    }
    this.seen = { bytes, revisionId: stored?.id, rollout };
  }
}
