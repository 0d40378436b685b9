import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Dialog } from '../components/dialog.js';
import { Failure, Notice } from '../components/feedback.js';
import { api, hasStatus } from '../data/api.js';
import { useAction } from '../data/requests.js';
import { signIn } from '../data/session.js';

export function SignIn({ refused }: { refused: boolean }): VNode {
  const [typed, setTyped] = useState('');
  const { run, busy, error } = useAction(async () => {
    await api.status(typed.trim());
    signIn(typed.trim());
  });
  const wrong = error ? hasStatus(error, 401) : refused && !busy;
  return (
    <Dialog
      class="sign-in"
      title="Sign in to Broadcast Gateway"
      onSubmit={run}
      actions={
        <button class="primary" aria-busy={busy}>
          Sign in
        </button>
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
      {wrong && <Notice tone="bad" title="The gateway does not accept this token" />}
      {error && !wrong && <Failure title="Cannot sign in" error={error} />}
      <p class="muted">
        Use the gateway's <code>ADMIN_TOKEN</code>, or else the one that it keeps in <code>.data/admin-token</code>. It
        is remembered in this tab only.
      </p>
    </Dialog>
  );
}
