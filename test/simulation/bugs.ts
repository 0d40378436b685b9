// A planted bug for each invariant, to show that it can fail. Each sits between the library and the app, or the library
// and its stores, so the library has no hook for it.
import { setTimeout as sleep } from 'node:timers/promises';
import { type DocumentOptions, type LiveDocument, SECRET_MASK } from 'nestjs-redis-broadcast';
import { KEY, type Value } from './app/value.js';
import type { SimulatedBackend } from './world/backend.js';

type Document = LiveDocument<Value>;

export interface Bug {
  /** The invariant that has to catch it. */
  breaks: string;
  options?(options: DocumentOptions<Value>): DocumentOptions<Value>;
  /** Gives the members of a document to replace. */
  document?(document: Document): Partial<Document>;
  stores?(stores: SimulatedBackend): void;
  hasNoKeys?: boolean;
}

/** The document as the app sees it. */
export function withBug(document: Document, bug?: Bug): Document {
  const replaced = bug?.document?.(document);
  if (!replaced) return document;
  return new Proxy(document, {
    get(_, name) {
      const member = name in replaced ? replaced[name] : document[name];
      return typeof member === 'function' ? member.bind(document) : member;
    },
  });
}

const ignore = () => {};

export const BUGS: Record<string, Bug> = {
  'store-refused': {
    breaks: 'refusalStoresNothing',
    document: (document) => ({
      update: (edit, options) =>
        document.update(edit, options).catch(async (error) => {
          await document.update(edit, { force: true }).catch(ignore);
          throw error;
        }),
    }),
  },
  'show-early': {
    breaks: 'onlyStoredValuesAreSeen',
    document(document) {
      let pending: Value | undefined;
      return {
        update: (edit, options) =>
          document.update(async (old) => (pending = await edit(old)), options).finally(() => (pending = undefined)),
        get value() {
          return pending ?? document.value;
        },
      };
    },
  },
  'skip-check': { breaks: 'refusedValuesAreNotUsed', options: (options) => ({ ...options, check: undefined }) },
  'always-force': {
    breaks: 'badValuesAreStopped',
    document: (document) => ({ update: (edit) => document.update(edit, { force: true }) }),
  },
  'try-everywhere': {
    breaks: 'oneInstanceIsTried',
    options: (options) => ({ ...options, check: (value) => options.apply?.(value, undefined) }),
  },
  'go-back-late': {
    breaks: 'firstsGoBack',
    options({ apply, ...options }) {
      const seen = new Set<string>();
      async function applyLateIfSeen(value: Value, context) {
        if (seen.has(value.write))
          void sleep(20_000)
            .then(() => apply(value, context))
            .catch(ignore);
        else await (seen.add(value.write), apply(value, context));
      }
      return { ...options, apply: apply && applyLateIfSeen };
    },
  },
  'apply-twice': {
    breaks: 'goodValuesAreAppliedOnce',
    options: ({ apply, ...options }) => ({
      ...options,
      apply: apply && (async (value, context) => (await apply(value, context), apply(value, context))),
    }),
  },
  'update-from-memory': {
    breaks: 'updatesBuildOnTheLast',
    document: (document) => ({ update: async (edit, options) => document.set(await edit(document.value), options) }),
  },
  'keep-no-displaced': {
    breaks: 'acknowledgedWritesSurvive',
    stores: ({ documents }) => void (documents.archive = async () => {}),
  },
  'commit-hangs': {
    breaks: 'callsEnd',
    stores({ documents }) {
      const { commit } = documents;
      documents.commit = (...args) => commit(...args).catch(() => new Promise(ignore));
    },
  },
  'yield-to-others': {
    breaks: 'noWriterStarves',
    document: (document) => ({
      update: (edit, options) => document.update(edit, { ...options, ifRevisionId: document.status?.revisionId }),
    }),
  },
  'ignore-force': {
    breaks: 'forceAlwaysWorks',
    document: (document) => ({ set: (value) => document.set(value), update: (edit) => document.update(edit) }),
  },
  'report-all-applied': {
    breaks: 'appliedIsTrue',
    document: (document) => ({
      async update(edit, options) {
        const report = await document.update(edit, options);
        return { ...report, instances: report.instances.map((line) => ({ ...line, status: 'applied' })) };
      },
    }),
  },
  'stay-in-reports': { breaks: 'reportsHaveTheHolders', document: () => ({ close: async () => {} }) },
  'keep-applying': { breaks: 'closedHoldersAreLeftAlone', document: () => ({ close: async () => {} }) },
  'boot-on-initial': { breaks: 'initialIsNoGuess', options: (options) => ({ ...options, required: false }) },
  'forget-initial': { breaks: 'holdersCanOpen', options: (options) => ({ ...options, initial: undefined }) },
  'miss-notices': {
    breaks: 'holdersConverge',
    stores({ subscriptions, documents }) {
      const subscribe = subscriptions.subscribe.bind(subscriptions);
      const notices = documents.channelOf(KEY);
      subscriptions.subscribe = (kind, name, listener) => subscribe(kind, name, name === notices ? ignore : listener);
    },
  },
  'never-go-back': {
    breaks: 'appliedStateConverges',
    options({ apply, ...options }) {
      const seen = new Set<string>();
      const applyIfNew = (value: Value, context) => {
        if (!seen.has(value.write) || value.flaw) return (seen.add(value.write), apply(value, context));
      };
      return { ...options, apply: apply && applyIfNew };
    },
  },
  'abort-anyway': {
    breaks: 'rolloutsEndOnce',
    document: (document) => ({
      async rollout(next, options) {
        const { done } = await document.rollout(next, options);
        return { done: done.then((result) => ({ ...result, state: 'aborted' })) };
      },
    }),
  },
  'store-aborted': {
    breaks: 'abortedCandidatesGo',
    document: (document) => ({
      async rollout(next, options) {
        const rollout = await document.rollout(next, options);
        const store = ({ state }) => state === 'aborted' && document.update(next, { force: true });
        rollout.done.then(store).catch(ignore);
        return rollout;
      },
    }),
  },
  'leave-notes': {
    breaks: 'revisionsHaveEvents',
    stores: ({ documents }) => void (documents.notes = async () => new Map()),
  },
  'file-before-storing': {
    breaks: 'eventsAreOfRevisions',
    stores({ documents, feed }) {
      const { commit } = documents;
      documents.commit = (key, step) => {
        const { id, by } = step.revision;
        feed.file([{ id, key, text: JSON.stringify({ type: 'changed', by }) }]).catch(ignore);
        return commit(key, step);
      };
    },
  },
  'never-seal': { breaks: 'secretsStaySealed', hasNoKeys: true },
  'mask-for-the-app': {
    breaks: 'holdersHaveSecretsInClear',
    document: (document) => ({
      get value() {
        return { ...document.value, password: SECRET_MASK };
      },
    }),
  },
  'sweep-blindly': {
    breaks: 'idleDocumentsAreWatched',
    stores({ documents }) {
      const { doubtfulAmong } = documents;
      documents.doubtfulAmong = (batch) => doubtfulAmong(batch).then(() => []);
    },
  },
  'reject-unhandled': {
    breaks: 'errorsAreExpected',
    stores: ({ subscriptions }) => subscriptions.onRestored(() => void sleep(1).then(() => JSON.parse(''))),
  },
};
