import { type ComponentChildren, type ComponentType, render, type VNode } from 'preact';
import { CallerContext, callerWith, POLL_MS } from '../data/api.js';
import { PollPending } from '../data/pending.js';
import { useLoad } from '../data/requests.js';
import {
  currentVisit,
  reloadIfSignedOutMeanwhile,
  signIn,
  takeTokenFromLink,
  token,
  useSession,
} from '../data/session.js';
import { SignIn } from './sign-in.js';

interface Setup {
  product: string;
  Console: ComponentType;
  tokenHint: ComponentChildren;
  /** The app's own guards may let the user in with no token, as by a cookie. */
  mayHaveGuards?: boolean;
}

function Visit({ product, Console, tokenHint }: Setup): VNode {
  const session = useSession();
  const caller = useLoad(() => callerWith(token()), [token()], { retryMs: POLL_MS }).data;
  // When a token stops working, the console stays under the sign-in form, so that no draft is lost.
  return (
    <CallerContext.Provider value={caller}>
      <PollPending>
        <Console />
      </PollPending>
      {session === 'refused' && <SignIn product={product} hint={tokenHint} refused previous={caller} />}
    </CallerContext.Provider>
  );
}

const App = (setup: Setup): VNode =>
  useSession() === 'none' ? (
    <SignIn product={setup.product} hint={setup.tokenHint} />
  ) : (
    <Visit key={currentVisit()} {...setup} />
  );

export async function startConsole(setup: Setup): Promise<void> {
  takeTokenFromLink();
  addEventListener('hashchange', takeTokenFromLink);
  reloadIfSignedOutMeanwhile();
  const isLetIn = setup.mayHaveGuards && !token() && (await callerWith('').catch(() => undefined));
  if (isLetIn) signIn('');
  render(<App {...setup} />, document.body);
}
