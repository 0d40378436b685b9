import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { AS_WRITTEN, Await, counted, type Editable, EditDialog, Icon, isRecord } from '#admin/console';
import { linkTo, Page, readTyped, toYaml, type Versioned } from '#admin/console';
import type { WrittenSettings } from '../../../routing/index.js';
import { gateway } from '../data/api.js';
import { useLive } from '../data/live.js';
import { RouteNotices } from '../routes/notices.js';
import { draftOf, useRoutes } from '../routes/subject.js';

const SETTINGS: Record<keyof WrittenSettings, { title: string; meaning: string; unset: string; example: string }> = {
  defaultFilters: {
    title: 'Default filters',
    meaning: "They run before each route's own.",
    unset: 'None',
    example: '[RemoveRequestHeader=X-User]',
  },
  cors: {
    title: 'CORS',
    meaning: 'The first path that matches counts, unless the route has a rule of its own.',
    unset: 'No rule',
    example: "{ /api/**: { allowedOrigins: ['https://app.example.com'] } }",
  },
  timeouts: {
    title: 'Timeouts',
    meaning: 'For the routes that have none of their own.',
    unset: 'As each gateway was started',
    example: '{ connect: 2s, response: 30s }',
  },
  discovery: {
    title: 'Discovery',
    meaning: 'It sends /<service>/** to each service, with no route written for it.',
    unset: 'Off',
    example: '{ exclude: [billing] }',
  },
};
const NAMES = Object.keys(SETTINGS) as (keyof WrittenSettings)[];

/** The settings as they are, and an example of each that is not set. */
function textOf(settings: WrittenSettings): string {
  const examples = NAMES.filter((name) => !(name in settings)).map((name) => `# ${name}: ${SETTINGS[name].example}\n`);
  return (Object.keys(settings).length > 0 ? toYaml(settings) : '') + examples.join('');
}

function parseSettings(text: string): unknown {
  const settings = /^\s*[^\s#]/m.test(text) ? readTyped(text, AS_WRITTEN) : {};
  if (!isRecord(settings)) throw new Error(`Expected settings: any of ${NAMES.join(', ')}.`);
  return settings;
}

const editable: Editable = {
  async read() {
    const { answer, revisionId } = await gateway.settings();
    return { value: answer, revisionId };
  },
  draft: (body, { revisionId }) => draftOf({ method: 'PUT', path: ['settings'], body }, revisionId),
};

function Discovered(): VNode | null {
  const { routes, withheld } = useLive().discovered.data ?? {};
  if (!routes || !withheld) return null;
  return (
    <p class="note">
      It adds <a href={linkTo('routes', { q: 'is:discovered' })}>{counted(routes.length, 'route')}</a> now.
      {withheld.length > 0 && ` It leaves ${withheld.join(', ')} closed, because a route puts a guard before it.`}
    </p>
  );
}

export function SettingsView(): VNode {
  const { table, status } = useLive();
  const subject = useRoutes();
  const [base, setBase] = useState<Versioned<WrittenSettings>>();
  // Until it has a table, an instance knows nothing of the settings.
  const known = status.data?.ready ? table.data : undefined;
  return (
    <Page
      title="Settings"
      lead="What holds for every route. They are stored, rolled out and rolled back with the routes."
      action={
        subject.writable &&
        known && (
          <button class="primary" onClick={() => setBase({ value: known.settings, revisionId: known.revisionId })}>
            <Icon name="edit" />
            Edit settings
          </button>
        )
      }
    >
      <RouteNotices />
      <Await loaded={{ ...table, data: known }} what="the settings">
        {({ settings }) =>
          NAMES.map((name) => (
            <section class="card" aria-label={SETTINGS[name].title}>
              <header>
                <h2>{SETTINGS[name].title}</h2>
                <small>{SETTINGS[name].meaning}</small>
              </header>
              {name in settings ? (
                <pre class="value" tabIndex={0}>
                  {toYaml({ [name]: settings[name] })}
                </pre>
              ) : (
                <p class="padded muted">{SETTINGS[name].unset}</p>
              )}
              {name === 'discovery' && name in settings && <Discovered />}
            </section>
          ))
        }
      </Await>
      {base && (
        <EditDialog
          title="Edit settings"
          label="Settings (YAML)"
          subject={subject}
          editable={editable}
          base={base}
          example={textOf(base.value)}
          parse={parseSettings}
          onClose={() => setBase(undefined)}
        />
      )}
    </Page>
  );
}
