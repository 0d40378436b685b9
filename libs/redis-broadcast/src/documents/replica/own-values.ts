import { BroadcastError } from '../../common/errors.js';
import { ANCESTORS, type Revision } from '../../stores/revision.js';
import { type Content, NO_CONTENT } from '../content/content.js';
import type { Effect, Layered, OwnLayers } from '../layers/own-layers.js';
import type { DocumentAccess } from '../peers/access.js';
import type { Version } from '../record/commit.js';
import type { Reading } from '../record/reconciler.js';
import type { Applier } from './applier.js';
import type { Usable } from './apply-runner.js';
import type { Definition } from './definition.js';
import type { Target } from './target.js';

/** In the search for an earlier revision, each try of `apply` may leave something half done. */
const MOST_TRIES = 3;

type Checked<Value> = Pick<Usable<Value>, 'content' | 'value' | 'source'>;

/** The newest stored value that the app could apply. `initial` has no revision, or that of the deletion. */
interface Stable<Value> {
  usable: Usable<Value>;
  revision?: Revision;
  effect?: Effect;
}

/** What the app has been given besides the stable value. */
interface Given<Value> {
  inUse?: Usable<Value>;
  onTrial?: Usable<Value>;
}

interface Search<Value> {
  given: Given<Value>;
  /** How many versions `apply` has been tried on. */
  tries: number;
}

/** Makes this instance's value from a version, and finds the newest one that its app can use. Only the replica's loop chooses. */
export class OwnValues<Value> {
  #stable?: Stable<Value>;
  /** Why each revision that was tried could not be used, by id. */
  private readonly failures = new Map<string, unknown>();
  /** The revision whose ancestors have been tried. */
  private searchedFrom?: string;
  /** A good version that stands in for a history that Redis has lost. */
  private fallback?: Version;

  constructor(
    private readonly definition: Definition<Value>,
    private readonly access: DocumentAccess,
    private readonly layers: OwnLayers,
    private readonly applier: Applier<Value>,
  ) {}

  get stable(): Stable<Value> | undefined {
    return this.#stable;
  }

  /** The revision of the stable value, with its stored content. */
  get stableVersion(): Version | undefined {
    const { usable, revision } = this.#stable ?? {};
    return usable && revision && { revision, content: usable.source?.content ?? NO_CONTENT };
  }

  hasFailedOn(revision?: Revision): boolean {
    return this.failures.has(revision?.id ?? '');
  }

  /** This instance's own content for a version, now or at another time. */
  contentOf(version: Layered, at?: number): Content {
    return this.layers.contentOf(version, this.#stable?.usable.content, at);
  }

  /** Runs the schema and `check` on this instance's value. For a proposal, also on each that it would come to have. */
  async check(source: Layered, proposed: boolean, content = this.contentOf(source)): Promise<Checked<Value>> {
    const previous = this.#stable?.usable;
    const context = { proposed, previous: previous?.value, draining: this.access.services.app.draining };
    const check = (each: Content): Promise<Value> =>
      this.definition.validator.checked(each, context, previous?.content);
    const value = await check(content);
    for (const turn of proposed ? this.layers.turnsAhead(source) : []) {
      await check(this.contentOf(source, turn)).catch((error: BroadcastError) => {
        throw new BroadcastError(error.code, `From ${new Date(turn).toISOString()} on: ${error.message}`);
      });
    }
    return { content, value, source };
  }

  summaryOf(checked: Checked<Value>): string | undefined {
    const { validator, initial } = this.definition;
    return validator.summaryOf(this.#stable?.usable ?? initial, checked);
  }

  /** The last good version on disk. */
  startFrom(snapshot: Version): void {
    this.fallback = snapshot;
  }

  /** Lets the next `choose` try the newest revision again, and the stable one. */
  forgetFailures(newest?: Revision): void {
    for (const revision of [newest, this.#stable?.revision]) this.failures.delete(revision?.id ?? '');
  }

  /** Makes the next `choose` start as at boot. */
  forgetChoice(): void {
    this.fallback = this.stableVersion ?? this.fallback;
    this.#stable = this.searchedFrom = undefined;
  }

  /** Makes the target the stable value, or else the nearest that the app can use. Gives the reason if it is not the target. */
  async choose(target: Target, reading: Reading, given: Given<Value>): Promise<unknown> {
    const { initial } = this.definition;
    const { newest } = reading;
    const search = { given, tries: 0 };
    const before = this.#stable;
    const failure = target.use === 'newest' && newest ? await this.useNewest(newest, reading, search) : undefined;
    if (target.use === 'initial' && initial && (!before || before.revision !== newest)) {
      this.#stable = { usable: withKnownValue(initial, given), revision: newest };
    }
    const turnFailure = await this.renewStable(search);
    return failure ?? turnFailure;
  }

  /** Follows the starts and ends of the stable revision's overrides. Gives the reason why it cannot, if it cannot. */
  private async renewStable(search: Search<Value>): Promise<unknown> {
    const version = this.stableVersion;
    if (!version?.revision.overrides || this.hasOwnValueOf(version)) return undefined;
    // A canary must not pass through the stable value. It is applied if the canary goes back to it.
    const isApplied = search.given.inUse?.candidate === undefined;
    if (!this.failures.has(version.revision.id)) await this.use(version, search, isApplied);
    return this.failures.get(version.revision.id);
  }

  private hasOwnValueOf(version: Version): boolean {
    return this.contentOf(version).hash === this.#stable?.usable.content.hash;
  }

  /** Gives the reason why the newest revision is not in use, if it is not. */
  private async useNewest(newest: Revision, { content, key }: Reading, search: Search<Value>): Promise<unknown> {
    if (this.#stable?.revision?.id === newest.id) return undefined;
    if (content && !this.failures.has(newest.id) && (await this.use({ revision: newest, content }, search))) {
      this.failures.clear();
      return (this.fallback = undefined);
    }
    if (this.searchedFrom !== newest.id && key.is !== 'unread') {
      await this.useAncestor(newest, search);
      this.searchedFrom = newest.id;
    }
    return this.failures.get(newest.id) ?? new BroadcastError('NOT_FOUND', `Redis has lost revision ${newest.number}.`);
  }

  private async useAncestor(newest: Revision, search: Search<Value>): Promise<void> {
    const { initial } = this.definition;
    const stable = this.stableVersion;
    const usable = this.#stable?.usable;
    const inMemory = [stable, this.fallback].filter((version) => version !== undefined);
    for await (const version of this.access.history.ancestorsOf(newest, inMemory, (id) => this.failures.has(id))) {
      // A value from before a deletion must not stay, even if nothing after the deletion is usable.
      if (version.revision.deleted && usable && initial) this.#stable = { usable: initial, revision: version.revision };
      if (version.revision.deleted || version === stable) return;
      if ((await this.use(version, search)) || search.tries === MOST_TRIES) return;
    }
  }

  /** Says whether the version has become the stable value. */
  private async use(version: Version, search: Search<Value>, isApplied = true): Promise<boolean> {
    const { revision } = version;
    const { number, by, summary } = revision;
    try {
      const usable = withKnownValue(
        { ...(await this.check(version, false)), revision: number, by, summary },
        search.given,
      );
      search.tries++;
      const failure = isApplied ? await this.applier.apply(usable) : undefined;
      if (failure !== undefined) throw failure as Error;
      this.#stable = { usable, revision, effect: this.effectOf(version, usable) };
      return true;
    } catch (error) {
      this.failures.set(revision.id, error);
      for (const id of [...this.failures.keys()].slice(0, -ANCESTORS)) this.failures.delete(id);
      // The failed `apply` may have changed things that the next one does not touch, so undo it first.
      if (this.#stable) await this.applier.apply(this.#stable.usable, { isGoingBack: true });
      return false;
    }
  }

  /** Known only for a step from the revision's parent. */
  private effectOf(version: Version, { content }: Usable<Value>): Effect | undefined {
    const stable = this.#stable;
    const { id, ancestors, overrides } = version.revision;
    if (stable?.revision?.id === id) return stable.effect;
    if (!stable || stable.revision?.id !== ancestors[0]) return undefined;
    const isUnchanged = overrides && content.hash === stable.usable.content.hash;
    return { ...this.layers.effectOf(stable.usable.source, version), ...(isUnchanged && { isUnchanged }) };
  }
}

/** The same content keeps the same `value`: the very object that `apply` and the subscribers were given. */
function withKnownValue<Value>(usable: Usable<Value>, { inUse, onTrial }: Given<Value>): Usable<Value> {
  const known = [inUse, onTrial].find((each) => each?.content.hash === usable.content.hash);
  return known && known.value !== usable.value ? { ...usable, value: known.value } : usable;
}
