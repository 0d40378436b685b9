import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { AdminError, hasStatus } from '../../contract/problem.js';
import { useSession } from './session.js';

const OUTAGE_RETRY_MS = 1000;
/** A long list is asked for so seldom that the server spends at most about this share of its time on it. */
const BUSY_SHARE = 0.1;
const LONGEST_PAUSE_MS = 15_000;

/** Fires `end` when a request succeeds that had failed in an outage. */
const outages = new EventTarget();

/** The server or its Redis is away, so the same request may succeed later. */
const isOutage = (error?: Error): boolean => hasStatus(error, 0) || hasStatus(error, 503);

/** What is known of a request. The last good `data` outlasts a failure and a reload. */
export interface Loaded<Data> {
  data?: Data;
  error?: Error;
  /** What is here answers earlier inputs. */
  pending: boolean;
  reload: () => void;
}

interface Timing {
  /** Waits for the inputs to stay the same for this long. */
  delayMs?: number;
  /** Asks again this long after each answer, while the tab is in view. */
  everyMs?: number;
  /** Asks again this long after any failure. In an outage it always asks again. */
  retryMs?: number;
  /** The answer grows with the fleet, so a slow one lengthens the pause. */
  isLarge?: boolean;
}

function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = (): void => setVisible(!document.hidden);
    document.addEventListener('visibilitychange', update);
    return () => document.removeEventListener('visibilitychange', update);
  }, []);
  return visible;
}

/** Calls `load` whenever `inputs` change, and drops the answers to earlier inputs. Without `load` it waits. */
export function useLoad<Data>(
  load: (() => Promise<Data>) | undefined,
  inputs: unknown[],
  { delayMs = 0, everyMs, retryMs, isLarge }: Timing = {},
): Loaded<Data> {
  const [reloads, setReloads] = useState(0);
  const [answer, setAnswer] = useState<{ data?: Data; error?: Error; to?: symbol }>({});
  const question = useMemo(() => Symbol(), [...inputs, reloads]);
  const [visible, session] = [useVisible(), useSession()];
  const paused = !load || session !== 'open' || (everyMs !== undefined && !visible);

  useEffect(() => {
    if (paused) return;
    let wanted = true;
    let wasOut = isOutage(answer.error);
    const ask = async (): Promise<void> => {
      const askedAt = performance.now();
      const outcome = await load().then(
        (data) => ({ data, error: undefined }),
        (error: Error) => ({ error }),
      );
      if (!wanted) return;
      setAnswer(({ data }) => ({ data, ...outcome, to: question }));
      if (wasOut && !outcome.error) outages.dispatchEvent(new Event('end'));
      wasOut = isOutage(outcome.error);

      const againMs = everyMs ?? (outcome.error && retryMs) ?? (wasOut ? OUTAGE_RETRY_MS : undefined);
      const restMs = isLarge && !outcome.error ? (performance.now() - askedAt) / BUSY_SHARE : 0;
      if (againMs === undefined) return;
      timer = setTimeout(() => void ask(), Math.max(againMs, Math.min(restMs, LONGEST_PAUSE_MS)));
    };
    let timer = setTimeout(() => void ask(), delayMs);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [question, paused]);

  const { data, error, to } = answer;
  return { data, error, pending: to !== question, reload: () => setReloads((count) => count + 1) };
}

interface Action<Result> {
  result?: Result;
  error?: Error;
  busy: boolean;
  run: () => void;
}

/** A request that the user starts, one at a time. An outage's error ends with it, unless it leaves a change in doubt. */
export function useAction<Result>(act: () => Promise<Result>): Action<Result> {
  const [state, setState] = useState<Omit<Action<Result>, 'run'>>({ busy: false });
  const isRunning = useRef(false);

  useEffect(() => {
    const { error } = state;
    if (!isOutage(error) || (error instanceof AdminError && error.problem.inDoubt)) return;
    const clear = (): void => setState((now) => (now.error === error ? { busy: false } : now));
    outages.addEventListener('end', clear);
    return () => outages.removeEventListener('end', clear);
  }, [state.error]);

  const run = (): void => {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ busy: true });
    act()
      .finally(() => (isRunning.current = false))
      .then(
        (result) => setState({ result, busy: false }),
        (error: Error) => setState({ error, busy: false }),
      );
  };
  return { ...state, run };
}
