import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Caller } from '../../contract/api.js';
import { hasStatus } from '../../contract/problem.js';
import { Dialog } from '../components/dialog.js';
import { Failure, Notice } from '../components/feedback.js';
import { callerWith } from '../data/api.js';
import { useAction } from '../data/requests.js';
import { signIn, signOut } from '../data/session.js';

interface SignInProps {
  product: string;
  /** Says where the token is to be found. */
  hint: ComponentChildren;
  /** The tab has a token, which the server does not take. */
  refused?: boolean;
  /** Whose token that was. */
  previous?: Caller;
}

export function SignIn({ product, hint, refused, previous }: SignInProps): VNode {
  const [typed, setTyped] = useState('');
  const { run, busy, error } = useAction(async () => {
    const { name, role } = await callerWith(typed.trim());
    signIn(typed.trim(), name === previous?.name && role === previous?.role);
  });
  const wrong = error ? hasStatus(error, 401) || hasStatus(error, 403) : refused && !busy;
  return (
    <Dialog
      class="sign-in"
      title={`Sign in to ${product}`}
      onSubmit={run}
      actions={
        <>
          {previous && (
            <button type="button" onClick={signOut}>
              Sign out
            </button>
          )}
          <button class="primary" aria-busy={busy}>
            Sign in
          </button>
        </>
      }
    >
      <label class="field">
        Admin token
        <input
          type="password"
          required
          autofocus
          autocomplete="off"
          aria-invalid={wrong}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </label>
      {wrong && <Notice tone="bad" title="The server does not accept this token" />}
      {error && !wrong && <Failure title="Cannot sign in" error={error} />}
      <p class="muted">{hint} It is remembered in this tab only.</p>
    </Dialog>
  );
}
