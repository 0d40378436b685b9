import { sideKey } from '../settings/keys.js';
import type { Settings } from '../settings/settings.js';

const SIDE_KEYS = ['revision', 'history', 'values', 'changes', 'copy', 'holders', 'rollout', 'aborted'];

/** The names in Redis of everything that belongs to one document. They share a Cluster slot. */
export class DocumentKeys {
  readonly value: string;
  private readonly sidePrefix: string;
  #ofCommit?: string[];

  constructor(
    private readonly settings: Settings,
    readonly key: string,
  ) {
    this.value = settings.prefix + key;
    this.sidePrefix = sideKey(settings.prefix, this.value, '');
  }

  /** The KEYS of every script about documents and rollouts. */
  get all(): string[] {
    return [this.value, ...SIDE_KEYS.map((name) => this.side(name))];
  }

  get ofCommit(): string[] {
    return (this.#ofCommit ??= [
      ...this.all,
      this.side('kinds'),
      ...this.queue,
      this.side('outbox'),
      this.side('scratch'),
    ]);
  }

  /** Channels are shared by all of a server's databases, but keys are not. */
  get channel(): string {
    return this.side(`notices:${this.settings.endpoint.db}`);
  }

  get holders(): string[] {
    return [this.side('holders'), this.side('kinds')];
  }

  get queue(): string[] {
    return [this.side('writers'), this.side('leases')];
  }

  get turns(): string {
    return this.side('turns');
  }

  side(name: string): string {
    return this.sidePrefix + name;
  }

  proposal(id: string): string {
    return this.side(`proposal:${id}`);
  }
}

/** Names the KEYS of `DocumentKeys.all`. */
export const LUA_KEYS = `
local KEY, RECORD, HISTORY, VALUES, CHANGES, COPY, HOLDERS, ROLLOUT, ABORTED = unpack(KEYS)`;
