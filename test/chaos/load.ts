import { setTimeout as sleep } from 'node:timers/promises';
import { request } from '../support/http.js';
import { PLANS, propose } from './approvals.js';
import type { Life } from './member.js';

const CANDIDATES = [
  {},
  { refusedBy: 'apply' },
  { abortAfterMs: 150 },
  { refusedBy: 'check' },
  { abortAfterMs: 400 },
  { refusedBy: 'old schema' },
];
/** One edit in three is bad. The writer's own schema would refuse what only the new one accepts, even if forced. */
const badEditsOf = ({ hasNewSchema }: Life) => [
  { refusedBy: 'apply' },
  { refusedBy: hasNewSchema ? 'old schema' : 'check' },
  { refusedBy: hasNewSchema ? 'old schema' : 'apply' },
  { refusedBy: hasNewSchema ? 'old schema' : 'apply', force: true },
];
/** The mean pause of each instance between two steps of a kind. Heavy traffic takes a core and a half for one run. */
const PAUSES_MS = {
  light: { publish: 300, put: 3000, edit: 3000, layer: 4000, propose: 10_000, rollOut: 6000, request: 500 },
  heavy: { publish: 25, put: 200, edit: 300, layer: 500, propose: 800, rollOut: 100, request: 40 },
};
/** About as long as a write takes to reach Redis and the other instances. */
const BURST_MS = 10;
const PROPOSALS_PER_BURST = 0.08;
const PASSED_OVER = /^Not checked/;

export type Traffic = keyof typeof PAUSES_MS;
type Step = keyof (typeof PAUSES_MS)[Traffic];

const pick = <T>(choices: T[]) => choices[Math.floor(Math.random() * choices.length)];

function outcomeOf({ inDoubt, message }) {
  if (inDoubt === undefined) throw new Error(`An error that is not the module's: ${message}`);
  return inDoubt ? 'in doubt' : 'refused';
}

const writeOutcome = (writing: Promise<{ converged: boolean }>) =>
  writing.then(({ converged }) => (converged ? 'converged' : 'acknowledged'), outcomeOf);

const passedOverIn = ({ instances }) =>
  instances.filter(({ errors = [] }) => errors.some((error) => PASSED_OVER.test(error))).map(({ id }) => id);

/** Every instance publishes, writes, starts rollouts and serves requests, until `stop` gives the history. */
export function startLoad(lives: Life[], traffic: Traffic, round: number, routeTo: (id: string) => object) {
  const history = {
    sent: [],
    writes: [],
    edits: [],
    rollouts: [],
    proposals: [],
    failedRequests: [],
    requests: 0,
    overrides: 0,
  };
  const pauses = PAUSES_MS[traffic];
  let [isRunning, count] = [true, 0];
  const startedAt = Date.now();

  /** Light traffic writes ever less while a round waits for a boot or a failover: writes are most of its cost. */
  function meanPause(step: Step) {
    const thinsOut = traffic === 'light' && step !== 'publish' && step !== 'request';
    return pauses[step] * (thinsOut ? Math.max(1, (Date.now() - startedAt) / 1000) : 1);
  }

  const steps = {
    async publish(life: Life, n: number) {
      const id = `m${round}-${n}`;
      const outcome = await life.call('publish', id).then(() => 'acknowledged', outcomeOf);
      history.sent.push({ id, publisher: life.name, outcome });
    },
    async put(life: Life, n: number) {
      const routeId = `w${round}-${n}`;
      const outcome = await writeOutcome(life.call('put', routeTo(routeId)));
      history.writes.push({ routeId, outcome, writer: life.name, at: Date.now() });
    },
    async edit(life: Life, n: number) {
      // An older release stores a bad value first, and may take good edits back with it.
      const isBad = n % 3 === 0 && life.release === 'current';
      const edit = { id: `e${round}-${n}`, ...(isBad && pick(badEditsOf(life))) };
      const reason = life.release === 'current' ? edit.id : undefined;
      const writing = life.call('edit', { ...edit, reason });
      const outcome = await writeOutcome(writing);
      const passedOver = await writing.then(passedOverIn, () => []);
      history.edits.push({ ...edit, reason, outcome, passedOver, writer: life.name, at: Date.now() });
    },
    async layer(life: Life, n: number) {
      if (life.release !== 'current') return;
      const terms = pick([{}, { forMs: 400 }, { forMs: 3000 }, { forMs: 3000, to: `*:${life.instanceId}` }]);
      const outcome = await writeOutcome(life.call('layer', { id: `l${round}-${n}`, ...terms }));
      history.overrides += Number('forMs' in terms && outcome === 'converged');
    },
    async propose(life: Life, n: number) {
      if (life.release !== 'current') return;
      const proposal = { id: `p${round}-${n}`, hasPassword: Math.random() < 0.5, approvals: [], statuses: [] };
      history.proposals.push(proposal);
      const anyAdmin = () => pick(lives.filter(({ release, killed }) => release === 'current' && !killed)) ?? life;
      await propose(proposal, pick(PLANS), life, anyAdmin);
    },
    async rollOut(life: Life, n: number) {
      if (life.release !== 'current') return;
      const candidate = { id: `c${round}-${n}`, ...pick(CANDIDATES) };
      // Its caller's shutdown ends the wait for a rollout, but not the rollout.
      const onError = (error) => (outcomeOf(error) === 'refused' && !life.killed ? { ...error, state: 'refused' } : {});
      const { state, message } = await life.call('rollOut', candidate).catch(onError);
      if (state) history.rollouts.push({ ...candidate, state, message, at: Date.now() });
    },
    async request(life: Life) {
      const status = await request(life.port, { path: '/always' }).then(({ status }) => status, String);
      history.requests++;
      if (status !== 200 && !life.killed) history.failedRequests.push(`${life.name}: ${status}`);
    },
  };

  /** For each instance, what ends the pause before each of its steps. */
  const wakers = lives.map(() => ({}) as Record<Step, () => void>);
  async function repeat(step: Step, instance: number) {
    while (isRunning) {
      let timer: NodeJS.Timeout;
      await new Promise<void>((wake) => {
        wakers[instance][step] = wake;
        // As with independent clients, a step is as likely at one moment as at any other.
        timer = setTimeout(wake, -Math.log(1 - Math.random()) * meanPause(step));
      });
      clearTimeout(timer);
      if (isRunning && !lives[instance].killed) await steps[step](lives[instance], count++);
    }
  }
  const loops = Promise.allSettled(lives.flatMap((_, n) => Object.keys(steps).map((step: Step) => repeat(step, n))));
  pick(wakers.filter((_, n) => lives[n].release === 'current')).rollOut();

  return {
    /** Resolves in the middle of a burst, so that what a fault does next meets calls in flight. */
    async burst(victim: number) {
      for (const { publish } of wakers) publish();
      wakers[victim].request();
      pick([wakers[victim], pick(wakers)])[pick(['put', 'edit', 'layer'])]();
      if (Math.random() < PROPOSALS_PER_BURST) wakers[victim].propose();
      await sleep(Math.random() * BURST_MS);
    },
    async stop() {
      isRunning = false;
      for (const wake of wakers.flatMap(Object.values)) wake();
      const failed = (await loops).find(({ status }) => status === 'rejected');
      if (failed) throw failed.reason;
      return history;
    },
  };
}
