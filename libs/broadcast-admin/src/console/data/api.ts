import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Caller } from '../../contract/api.js';
import { ADMIN_MARK, AdminClient, Connection, type Transport } from '../../contract/client.js';
import { refusal } from '../../contract/problem.js';
import { markRefused, ROOT, token } from './session.js';

export const POLL_MS = 1000;
/** For a small answer that is asked for again and again. */
export const POLLING = { responseMs: 8000 };
/** For the list of all documents or instances. */
export const LIST_TIMING = { everyMs: 2 * POLL_MS, isLarge: true };

const transportWith =
  (bearerOf: () => string): Transport =>
  async ({ method, path, headers, body, timeoutMs }) => {
    // A browser would resolve these, and so call something else.
    if (/(?:^|\/)\.{0,2}(?:\/|\?|$)/.test(path)) {
      throw refusal(400, 'A name cannot be empty, "." or "..", because no URL can name it.');
    }
    const bearer = bearerOf();
    const response = await fetch(new URL(path, ROOT), {
      method,
      // What is not printable ASCII is no token, and could not be sent.
      headers: { ...headers, ...(/^[\x21-\x7e]+$/.test(bearer) && { authorization: `Bearer ${bearer}` }) },
      body,
      cache: 'no-store',
      signal: AbortSignal.timeout(timeoutMs),
    }).catch(() => Promise.reject(new Error('The server does not answer. Check that it is running.')));
    const { status } = response;
    if (status === 401) markRefused(bearer);
    if (status === 401 || status === 403)
      return { status, text: response.headers.has(ADMIN_MARK) ? await response.text() : '' };
    if (!response.headers.has(ADMIN_MARK))
      throw new Error(`The answer (HTTP ${status}) did not come from the admin API.`);
    return { status, etag: response.headers.get('etag') ?? undefined, text: await response.text() };
  };

export const admin = new AdminClient(new Connection(transportWith(token), 'console'));

/** Who the server takes the owner of a token for. */
export const callerWith = (bearer: string): Promise<Caller> =>
  new Connection(transportWith(() => bearer)).call('GET', ['caller'], POLLING);

export const CallerContext = createContext<Caller | undefined>(undefined);

export const useMayWrite = (): boolean => useContext(CallerContext)?.role === 'write';
