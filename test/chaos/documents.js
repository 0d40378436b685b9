// The documents of a chaos instance: `settings` gets refused values under two schemas, and `trial` gets rollouts.

const hasNewSchema = process.env.CHAOS_SCHEMA === 'new';

/** A value of this size is stored by splicing the key, and its history is kept as changes. */
const PADDING = 'x'.repeat(70_000);
const abridged = (value) => (value?.padding === PADDING ? { ...value, padding: 'whole' } : value);

const refuse = (cause) => {
  throw new Error(cause);
};

/** Gives a way to read the wanted entries of a document's history with their values, each of which is fetched once. */
export function historyReader(document) {
  let known = new Map();
  return async (isWanted) => {
    const withValue = async (entry) => ({
      ...entry,
      value: known.get(entry.id) ?? abridged((await document.at(entry.id)).value),
    });
    const entries = await Promise.all((await document.history()).filter(isWanted).map(withValue));
    known = new Map(entries.map(({ id, value }) => [id, value]));
    return entries;
  };
}

/** Opens both, tells of each value that comes into use or fails in `apply`, and gives the commands that drive them. */
export async function holdDocuments(store, tell, readKey) {
  const validate = (value) =>
    value.refusedBy === 'old schema' && !hasNewSchema ? { issues: [{ message: 'too new' }] } : { value };
  const live = {};
  async function open(key) {
    const document = await store.open(key, {
      initial: { isInitial: true },
      schema: { '~standard': { validate } },
      check: ({ refusedBy }) => refusedBy === 'check' && refuse('refused by check'),
      apply(value) {
        // Half done, as a real apply that fails would leave it.
        live[key] = abridged(value);
        if (value.refusedBy !== 'apply') return;
        tell({ failedOn: value.id });
        refuse('refused by apply');
      },
    });
    function tellUse() {
      const { revisionId, candidate } = document.status;
      tell({ using: { key, value: abridged(document.value), revisionId, isCandidate: !!candidate } });
    }
    document.changes$.subscribe(tellUse);
    tellUse();
    return document;
  }
  const [settings, trial] = [await open('settings'), await open('trial')];
  const [readSettings, readTrial] = [historyReader(settings), historyReader(trial)];

  return {
    async reset(isLarge) {
      await settings.set(isLarge ? { padding: PADDING } : {}, { timeoutMs: 2000 });
      await trial.set({}, { timeoutMs: 2000 });
    },
    /** Adds the field `id`. What was wrong with the value before is not inherited. */
    edit: ({ id, refusedBy, force, reason }) =>
      settings.update((old) => ({ ...old, id, refusedBy, [id]: true }), { timeoutMs: 500, force, reason }),
    async rollOut({ id, refusedBy, abortAfterMs }) {
      const policy = { stages: [1, '50%'], bakeMs: 100, minSamples: 0, timeoutMs: 500 };
      const rollout = await trial.rollout({ id, refusedBy }, policy);
      if (abortAfterMs) setTimeout(() => rollout.abort().catch(() => {}), abortAfterMs);
      return rollout.done;
    },
    /** What is in memory, and beside it what is in Redis. The holder is asked to do nothing. */
    async documents() {
      const states = Object.entries({ settings, trial }).map(async ([key, document]) => {
        const stored = abridged(await readKey(key));
        return [key, { stored, value: abridged(document.value), status: document.status, live: live[key] }];
      });
      return Object.fromEntries(await Promise.all(states));
    },
    rolloutState: async () => (await (await store.operate('trial')).rolloutStatus())?.state,
    settingsHistory: () => readSettings(() => true),
    trialHistory: () => readTrial(({ aborted }) => !aborted),
    routesHistory: async () => (await store.operate('gateway:routes')).history(),
  };
}
