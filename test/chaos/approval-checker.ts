// Judges what became of the document under approval in one round. It knows nothing of the module.
import { passwordOf } from './secrets.js';

export type Verdict = 'made' | 'in doubt' | 'refused';

/** A request by Ann to add the field `id`, which is also its reason. */
export interface Proposal {
  id: string;
  /** It also replaces the secret. */
  hasPassword: boolean;
  /** How each approval by Bob has ended. */
  approvals: Verdict[];
  /** Bob had rejected it before any of those. */
  wasRejected?: boolean;
  /** Of all its calls. */
  statuses: number[];
}

export interface Prices {
  password: string;
  /** The proposal that set the password. */
  passwordBy: string;
}

export interface ApprovalRound {
  lossy: boolean;
  proposals: Proposal[];
  /** The fields of earlier rounds' approvals that were or may have been made. */
  earlierFields: string[];
  /** `prices` are the values that it has tried or used, and `leaks` the secrets that it has let out in clear. */
  lives: { name: string; prices: Prices[]; leaks: string[] }[];
  finalPrices: Prices;
  /** The history, without what is displaced. */
  revisions: { by: string; reason?: string; approvedBy?: string }[];
}

export const mayBeMade = ({ approvals }: Proposal) => approvals.some((verdict) => verdict !== 'refused');

function* checkValues({ proposals, earlierFields, lives, finalPrices }: ApprovalRound) {
  // An approval that fails may have been tried, but one that was never given is not.
  const triable = [...earlierFields, ...proposals.filter(({ approvals }) => approvals.length > 0).map(({ id }) => id)];
  for (const { name, prices, leaks } of lives) {
    for (const leak of leaks) yield `${name} let out a secret in clear, ${leak}`;
    for (const { password, passwordBy, ...fields } of prices) {
      if (password !== passwordOf(passwordBy)) yield `${name} was given ${password} as the password of ${passwordBy}`;
      for (const id of Object.keys(fields)) if (!triable.includes(id)) yield `${name} was given ${id} with no approval`;
    }
  }
  for (const proposal of proposals) {
    if (proposal.id in finalPrices && !mayBeMade(proposal)) yield `${proposal.id} was stored with no approval`;
  }
}

function* checkProposals({ lossy, proposals, finalPrices }: ApprovalRound) {
  for (const { id, approvals, wasRejected, statuses } of proposals) {
    if (statuses.includes(500)) yield `a call for ${id} was answered with 500`;
    // With its data, Redis may lose a decision or the revision.
    if (lossy) continue;
    const times = approvals.filter((verdict) => verdict === 'made').length;
    if (times > 1) yield `${id} was approved ${times} times`;
    if (times > 0 && !(id in finalPrices)) yield `${id} was approved and lost, though Redis lost nothing`;
    if (wasRejected && id in finalPrices) yield `${id} was stored after its rejection`;
  }
}

function* checkRevisions({ revisions }: ApprovalRound) {
  for (const [n, { by, reason, approvedBy }] of revisions.entries()) {
    if (!by.startsWith('ann ') || !approvedBy?.startsWith('bob '))
      yield `the revision of ${reason} is by ${by}, and approved by ${approvedBy}`;
    if (revisions.findIndex((other) => other.reason === reason) < n) yield `${reason} was made twice`;
  }
}

/** Every violation in the round. */
export const checkApprovals = (round: ApprovalRound): string[] =>
  [checkValues, checkProposals, checkRevisions].flatMap((check) => [...check(round)]);
