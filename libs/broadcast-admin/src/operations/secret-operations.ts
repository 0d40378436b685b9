// What takes a key, or cannot be undone. It is for whoever has Redis itself, and not for the admin API.
import type { ChangeOptions, ConfigStore, DocumentReport, HistoryEntry } from 'nestjs-redis-broadcast';
import type { OperatedDocument, RedisConnection } from 'nestjs-redis-broadcast';
import { newestIn } from '../contract/api.js';
import { refusal } from '../contract/problem.js';
import { digestsOf, LastApply } from './last-apply.js';
import { withOverridesMasked } from './overrides.js';
import { RequestStore } from './requests/request-store.js';
import { nothingStored, readStored, secretsOf } from './stored.js';

export class SecretOperations {
  private readonly lastApply: LastApply;
  private readonly requests: RequestStore;

  private constructor(
    private readonly key: string,
    private readonly document: OperatedDocument,
    redis: RedisConnection,
  ) {
    this.lastApply = new LastApply(redis, key);
    this.requests = new RequestStore(redis);
  }

  static async open(key: string, store: ConfigStore, redis: RedisConnection): Promise<SecretOperations> {
    return new SecretOperations(key, await store.operate(key, { sealed: true }), redis);
  }

  /** The stored value, with its secrets in clear. */
  async reveal(): Promise<unknown> {
    const { value, problem } = await readStored(this.key, this.document);
    if (value === undefined) throw problem ? refusal(409, problem) : nothingStored(this.key, this.document);
    return this.document.unseal(value);
  }

  unsealedPaths(timeoutMs?: number): Promise<string[]> {
    return this.document.unsealedPaths({ timeoutMs });
  }

  async seal(options: ChangeOptions & { force?: boolean }): Promise<DocumentReport & { paths: string[] }> {
    const { document } = this;
    const { value: before, revisionId: ifRevisionId } = await readStored(this.key, document);
    const report = await document.sealSecrets({ ...options, ifRevisionId });
    // Otherwise the next apply would take each new text for someone's change.
    if (report.paths.length > 0) await this.carryLastApply(before, (await document.at(report.revisionId)).value);
    return report;
  }

  /** Gives the entries that the history loses, and the ids of the requests that go with them. */
  async purge({ dryRun = false }): Promise<{ entries: HistoryEntry[]; requests: string[] }> {
    const { key, document } = this;
    const [history, requests] = await Promise.all([document.history(), this.requests.idsOf(key)]);
    if (history.length + requests.length === 0) throw refusal(404, `"${key}" has no history. Is the namespace right?`);
    const masked = (entries: HistoryEntry[]): HistoryEntry[] =>
      entries.map((entry) => withOverridesMasked(entry, secretsOf(document)));
    if (dryRun) return { entries: masked(history.filter((entry) => entry !== newestIn(history))), requests };
    await Promise.all(requests.map((id) => this.requests.drop({ id, key })));
    // Before the history goes, since it takes the history to tell how an apply that was rolled out has ended.
    const { value } = await document.read();
    await this.carryLastApply(value, value);
    return { entries: masked(await document.purgeHistory()), requests };
  }

  private async carryLastApply(before: unknown, after: unknown): Promise<void> {
    const secrets = secretsOf(this.document);
    const [from, to] = await Promise.all([before, after].map((value) => digestsOf(value, secrets)));
    await this.lastApply.carry(this.document, from, to);
  }
}
