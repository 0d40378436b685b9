import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Logger } from '@nestjs/common';
import { coalesce } from '../../common/coalesce.js';
import { messageOf } from '../../common/errors.js';
import { savePrivateFile } from '../../common/private-file.js';
import { sha1 } from '../../common/sha1.js';
import type { Settings } from '../../settings/settings.js';
import type { Revision } from '../../stores/revision.js';
import { ropeOf } from '../../stores/rope.js';
import type { Stored } from '../../stores/document-store.js';

const FORMAT = 1;
const NEWLINE = 0x0a;
/** An unchanged snapshot is saved again this many times within its time of trust, to record that it still holds. */
const RENEWALS = 24;

/** The first line of the file. The key's bytes follow it. */
interface Header {
  format: number;
  source: string;
  confirmedAt: number;
  revision: Revision;
}

export type Confirmed = Stored & { confirmedAt: number };

/** A document's last good revision on disk. A failure here is logged, and never stops the document. */
export class Snapshot {
  private readonly logger = new Logger('RedisBroadcast');
  private readonly source: string;
  private readonly path: string;
  private latest?: Confirmed;
  private saved?: Confirmed;
  private failing = false;

  constructor(
    dir: string,
    key: string,
    private readonly settings: Settings,
  ) {
    this.source = JSON.stringify([settings.endpoint.address, settings.prefix, key]);
    this.path = join(dir, `${key.replace(/[^\w-]/g, '_').slice(0, 100)}.${sha1(this.source).slice(0, 16)}.snapshot`);
  }

  async load(): Promise<Confirmed | undefined> {
    try {
      const file = await readFile(this.path);
      const end = file.indexOf(NEWLINE);
      const { format, source, confirmedAt, revision } = JSON.parse(file.subarray(0, end).toString()) as Header;
      const bytes = ropeOf(file.subarray(end + 1));
      if (format !== FORMAT) throw new Error(`its format is ${format}, not ${FORMAT}`);
      if (source !== this.source) throw new Error('it is of another Redis, namespace or key');
      if (bytes.sha1() !== revision.hash) throw new Error('it is damaged');
      return { revision, bytes, confirmedAt };
    } catch (error) {
      const isAbsent = (error as NodeJS.ErrnoException).code === 'ENOENT';
      if (!isAbsent) this.logger.warn(`Ignored the snapshot ${this.path}: ${messageOf(error)}`);
      return undefined;
    }
  }

  /** Notes that Redis holds this revision now, and saves it in the background if it is new or due. */
  confirm({ revision, bytes }: Stored): void {
    this.latest = { revision, bytes, confirmedAt: Date.now() };
    if (this.isDue(this.settings.timing.snapshotTrustMs / RENEWALS)) void this.save();
  }

  /** Resolves once the latest revision is on disk. */
  async saveRevision(): Promise<void> {
    if (this.isDue(Infinity)) await this.save();
  }

  /** Resolves once the latest confirmation is on disk too. */
  async close(): Promise<void> {
    if (this.isDue(0)) await this.save();
  }

  private isDue(ageMs: number): boolean {
    const { latest, saved } = this;
    if (!latest || !saved) return latest !== undefined;
    return latest.revision.id !== saved.revision.id || latest.confirmedAt - saved.confirmedAt > ageMs;
  }

  private readonly save = coalesce(async () => {
    const { latest } = this;
    if (!latest || !this.isDue(0)) return;
    const { revision, confirmedAt, bytes } = latest;
    const header: Header = { format: FORMAT, source: this.source, confirmedAt, revision };
    try {
      await savePrivateFile(this.path, [Buffer.from(`${JSON.stringify(header)}\n`), ...bytes.pieces]);
      this.saved = latest;
      this.failing = false;
    } catch (error) {
      if (!this.failing) this.logger.warn(`Cannot save the snapshot ${this.path}: ${messageOf(error)}`);
      this.failing = true;
    }
  });
}
