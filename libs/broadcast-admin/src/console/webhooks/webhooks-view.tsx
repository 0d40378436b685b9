import type { VNode } from 'preact';
import type { WebhookStatus } from '../../contract/api.js';
import { counted } from '../../contract/words.js';
import { useFirstFew } from '../changes/diff.js';
import { Await, Badge, Empty, Notice, type Tone } from '../components/feedback.js';
import { Item, ItemsCard } from '../components/items.js';
import { Page } from '../components/page.js';
import { Ago, Due } from '../components/time.js';
import { useDocumentLink } from '../data/document-links.js';
import { troubledWebhooks, usePending } from '../data/pending.js';
import { linkTo } from '../data/place.js';
import type { View } from '../shell/shell.js';

const STATES: Record<WebhookStatus['state'], { tone: Tone; label: string }> = {
  ok: { tone: 'good', label: 'No failures' },
  failing: { tone: 'warn', label: 'Failing' },
  disabled: { tone: 'bad', label: 'Disabled' },
};

const WHY_DISABLED = 'It answered 410 Gone, so it gets nothing until the instance that sends restarts.';

/** In brief, for a first screen. */
export function WebhookItem({ webhook: { origin, state, failing } }: { webhook: WebhookStatus }): VNode {
  const { tone, label } = STATES[state];
  return (
    <Item tone={tone} title={<a href={linkTo('webhooks')}>The webhook at {origin}</a>} aside={label}>
      <p class="muted">{state === 'disabled' ? WHY_DISABLED : failing.at(-1)?.error}</p>
    </Item>
  );
}

/** For a first screen that has no other list of trouble. Nothing if all deliver. */
export function TroubledWebhooks(): VNode | null {
  const webhooks = troubledWebhooks(usePending());
  return webhooks.length > 0 ? (
    <ItemsCard title="Webhooks">
      {webhooks.map((webhook) => (
        <WebhookItem key={webhook.id} webhook={webhook} />
      ))}
    </ItemsCard>
  ) : null;
}

function Webhook({
  webhook: { id, origin, state, deliveredAt, missedAt, failing },
}: {
  webhook: WebhookStatus;
}): VNode {
  const link = useDocumentLink();
  const [shown, more] = useFirstFew(failing, 10);
  return (
    <section class="card" aria-label={origin}>
      <header>
        <div>
          <h2>{origin}</h2>
          <small>
            {deliveredAt ? (
              <>
                Last delivery <Ago at={deliveredAt} />
              </>
            ) : (
              'No delivery yet'
            )}{' '}
            · {id}
          </small>
        </div>
        <Badge tone={STATES[state].tone}>{STATES[state].label}</Badge>
      </header>
      {state === 'disabled' && <Notice tone="bad" title={WHY_DISABLED} />}
      {missedAt && (
        <Notice tone="warn" title="It has missed events for good">
          <p>
            The last was given up <Ago at={missedAt} />. See what happened under{' '}
            <a href={linkTo('activity')}>Activity</a>.
          </p>
        </Notice>
      )}
      <ul class="items" aria-label="Failing deliveries">
        {shown.map(({ id: eventId, key, type, at, attempts, error, retryAt }) => (
          <Item
            key={`${key} ${eventId}`}
            tone="warn"
            title={
              <>
                <a href={link(key)}>{key}</a> {type}
              </>
            }
            aside={<Ago at={at} />}
          >
            <p>{error}</p>
            <small>
              {counted(attempts, 'attempt')}
              {state === 'failing' && (
                <>
                  , the next <Due at={retryAt} />
                </>
              )}
            </small>
          </Item>
        ))}
        {more && <li class="rest">{more}</li>}
      </ul>
    </section>
  );
}

const Webhooks = (): VNode => (
  <Page title="Webhooks" lead="The addresses that are told of each event, and the deliveries that are failing.">
    <Await loaded={usePending().webhooks} what="the webhooks">
      {(webhooks) =>
        webhooks.length === 0 ? (
          <div class="card">
            <Empty icon="webhooks" title="No webhook is set up" />
          </div>
        ) : (
          webhooks.map((webhook) => <Webhook key={webhook.id} webhook={webhook} />)
        )
      }
    </Await>
  </Page>
);

export const WEBHOOKS_VIEW: View = {
  name: 'webhooks',
  title: 'Webhooks',
  icon: 'webhooks',
  Content: Webhooks,
  countOf: (pending) => troubledWebhooks(pending).length,
  isListed: ({ webhooks }) => !!webhooks.data?.length,
};
