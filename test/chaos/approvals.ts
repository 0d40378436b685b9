// Two people who change `prices` through the admin API: Ann asks, and Bob decides.
import { request } from '../support/http.js';
import type { Proposal, Verdict } from './approval-checker.js';
import type { Life } from './member.js';
import { passwordOf, TOKENS } from './secrets.js';

type Plan = 'approve' | 'reject' | 'approve alone' | 'leave';

export const PLANS: Plan[] = ['approve', 'approve', 'approve', 'approve', 'reject', 'approve alone', 'leave'];

/** With no answer, the status is 0. */
function call({ adminPort }: Life, name: keyof typeof TOKENS, method: string, path: string, body?: object) {
  const headers = { authorization: `Bearer ${TOKENS[name]}`, 'content-type': 'application/json' };
  return request(adminPort, { method, path: `/config/${path}`, headers, body: JSON.stringify(body) }).catch(() => ({
    status: 0,
    json: { inDoubt: true },
  }));
}

function verdictOf({ status, json }: { status: number; json?: { inDoubt?: boolean } }): Verdict {
  if (status >= 200 && status < 300) return 'made';
  return json?.inDoubt ? 'in doubt' : 'refused';
}

/** Files a request that adds the field `id`, and has it decided on the instances that `anyAdmin` gives. */
export async function propose(proposal: Proposal, plan: Plan, life: Life, anyAdmin: () => Life) {
  const { id, hasPassword } = proposal;
  async function noted(answering: ReturnType<typeof call>) {
    const answer = await answering;
    proposal.statuses.push(answer.status);
    return answer;
  }
  const patch = { [id]: true, ...(hasPassword && { password: passwordOf(id), passwordBy: id }) };
  const filed = await noted(call(life, 'ann', 'PATCH', `documents/prices?add=true&timeoutMs=500&reason=${id}`, patch));
  const requestId = filed.json?.request?.id;
  if (!requestId || plan === 'leave') return;

  const decide = (name: keyof typeof TOKENS, how: string) =>
    noted(call(anyAdmin(), name, 'POST', `requests/${requestId}/${how}`)).then(verdictOf);
  const approve = async () => void proposal.approvals.push(await decide('bob', 'approve?timeoutMs=500'));
  if (plan === 'approve alone') return void (await decide('ann', 'approve?timeoutMs=500'));
  if (plan === 'reject') proposal.wasRejected = (await decide('bob', 'reject')) === 'made';
  else await Promise.all([approve(), approve()]);
  // Too late, unless those have failed.
  await approve();
}

/** A document can have only so many requests that wait. One that a dead approver has claimed is left for the next time. */
export async function rejectWaiting(life: Life) {
  const { json } = await call(life, 'bob', 'GET', 'requests');
  await Promise.all((json.requests ?? []).map(({ id }) => call(life, 'bob', 'POST', `requests/${id}/reject`)));
}
