import type { VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import { Empty, Failure, Page, useLoad } from '#admin/console';
import { toTrial } from '../../../admin/clients/trial.js';
import type { Explanation } from '../../../proxy/index.js';
import { gateway } from '../data/api.js';
import { useLive } from '../data/live.js';
import { LastTried, type TrialForm } from './last-tried.js';
import { Outcome } from './outcome.js';

const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD', 'OPTIONS'];

async function match({ headers, ...form }: TrialForm): Promise<Explanation> {
  // `orders/42` is far more likely a path without its slash than the host `orders`.
  if (!/^\s*(?:\/|\w+:\/\/)/.test(form.url)) throw new Error('Start the URL with "/", "http://" or "https://".');
  return gateway.match(toTrial({ ...form, headers: headers.split('\n') }));
}

export function TesterView(): VNode {
  const [tried, setTried] = useContext(LastTried);
  const { routingId } = useLive();
  const [form, setForm] = useState(tried ?? { method: 'GET', url: '', headers: '', address: '' });
  const { data, error, pending } = useLoad(tried && (() => match(tried)), [tried, routingId]);

  const bind = (name: keyof TrialForm): { value: string; onInput: (event: Event) => void } => ({
    value: form[name],
    onInput: (event) => setForm({ ...form, [name]: (event.currentTarget as HTMLInputElement).value }),
  });

  function submit(event: Event): void {
    event.preventDefault();
    setTried({ ...form });
  }

  return (
    <Page title="Tester" lead="See where a request would go, and why. Nothing is sent to an upstream.">
      <form class="card padded trial" autocomplete="off" onSubmit={submit}>
        <div class="field">
          <label for="method">Method</label>
          <select id="method" {...bind('method')}>
            {METHODS.map((method) => (
              <option>{method}</option>
            ))}
          </select>
        </div>
        <label class="field">
          Path or URL
          <input class="mono" required spellcheck={false} placeholder="/orders/42?full=true" {...bind('url')} />
        </label>
        <button class="primary" aria-busy={!!tried && pending}>
          Test request
        </button>
        <details open={Boolean(tried?.headers || tried?.address) || undefined}>
          <summary>Headers and client address</summary>
          <div>
            <label class="field">
              Headers, one a line
              <textarea class="mono" rows={3} spellcheck={false} placeholder="X-Tenant: acme" {...bind('headers')} />
            </label>
            <label class="field">
              Client address
              <input class="mono" spellcheck={false} placeholder="127.0.0.1" {...bind('address')} />
            </label>
          </div>
        </details>
      </form>
      {error ? <Failure title="Cannot test this request" error={error} /> : data && <Outcome explanation={data} />}
      {!tried && (
        <Empty icon="tester" title="Try a request">
          <p>You will see the route that takes it, the URL that it goes to, and why nearer routes lose.</p>
        </Empty>
      )}
    </Page>
  );
}
