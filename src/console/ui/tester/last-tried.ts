import { createContext } from 'preact';
import type { Dispatch, StateUpdater } from 'preact/hooks';

/** The tester's fields, as typed. */
export interface TrialForm {
  method: string;
  url: string;
  headers: string;
  address: string;
}

/**
 * It outlives the view, so that it is tried again after a route has been mended. It may hold a token, so it must not
 * outlive the session.
 */
export const LastTried = createContext<[TrialForm | undefined, Dispatch<StateUpdater<TrialForm | undefined>>]>([
  undefined,
  () => undefined,
]);
