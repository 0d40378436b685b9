// Which holder `watch` follows, and when it is worth asking that one for its whole value.
import type { InstanceValue, Override } from 'nestjs-redis-broadcast';
import { matchesGlob } from '#common/glob.js';
import type { DocumentApi, Holder, InstanceStatus } from '../contract/api.js';
import { refusal } from '../contract/problem.js';

/** An instance can come back under its old name with other defaults, and nothing in its standing shows that. */
const REFRESH_MS = 30_000;
/** How far this host's clock may be from Redis's before an override's start or end waits for a refresh. */
const SKEW_MS = 10_000;
/** The best first. A holder that is `waiting` has only a guess. */
const USABLE: InstanceStatus[] = ['applied', 'partial', 'failed', 'snapshot'];

const addressOf = ({ app = '*', id }: Holder): string => `${app}:${id}`;

/** The holder whose value is most nearly that of all. */
function mostTypical(holders: Holder[], overrides: readonly Override[]): Holder | undefined {
  const aimedAt = (holder: Holder): number =>
    overrides.filter(({ to }) => to !== undefined && matchesGlob(to, addressOf(holder))).length;
  const isCanary = ({ candidate }: Holder): number => Number(candidate !== undefined);
  return holders
    .filter(({ status }) => USABLE.includes(status))
    .sort(
      (a, b) =>
        isCanary(a) - isCanary(b) ||
        USABLE.indexOf(a.status) - USABLE.indexOf(b.status) ||
        b.revision - a.revision ||
        aimedAt(a) - aimedAt(b) ||
        addressOf(a).localeCompare(addressOf(b)),
    )[0];
}

const isTurning = ({ from, until }: Override): boolean =>
  [from, until].some((time) => time !== undefined && Math.abs(Date.parse(time) - Date.now()) < SKEW_MS);

export class HolderFollower {
  private listed?: { revisionId: string; overrides: readonly Override[] };
  private asked?: { standing: string; at: number };

  constructor(
    private readonly key: string,
    private readonly document: DocumentApi,
    private readonly glob: string,
    private readonly options: { explains: boolean },
  ) {}

  /** Nothing if the value is sure enough to be what it was. */
  async next(): Promise<InstanceValue | undefined> {
    const { document, glob } = this;
    const { revisionId, instances } = await document.standing();
    const matching = instances.filter((holder) => matchesGlob(glob, addressOf(holder)));
    if (matching.length > 0 && this.listed?.revisionId !== revisionId)
      this.listed = { revisionId, overrides: (await document.overrides()).overrides };
    const { overrides = [] } = this.listed ?? {};
    const holder = mostTypical(matching, overrides);
    if (!holder) throw refusal(404, `No running holder of "${this.key}" matches ${glob}.`);

    const standing = JSON.stringify([revisionId, holder]);
    const isRecent = this.asked?.standing === standing && performance.now() - this.asked.at < REFRESH_MS;
    if (isRecent && !overrides.some(isTurning)) return undefined;
    const answer = await document.valueOn(addressOf(holder), this.options.explains ? { explain: '' } : {});
    // It has become a canary since it last announced itself, so the next round may find a better one.
    if (answer.candidate !== undefined && holder.candidate === undefined) return undefined;
    this.asked = { standing, at: performance.now() };
    return answer;
  }

  /** Makes the next round ask again. */
  forget(): void {
    [this.asked, this.listed] = [undefined, undefined];
  }
}
