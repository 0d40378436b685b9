import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Await, Empty, Errors, Notice } from '../components/feedback.js';
import { Icon } from '../components/icon.js';
import { Page } from '../components/page.js';
import { ReadOnlyNotice } from '../components/read-only.js';
import { useLive } from '../data/live.js';
import { ApplyFile } from './apply-file.js';
import { type Intent, RouteDialog } from './route-dialog.js';
import { RouteList } from './route-list.js';

export function RoutesView({ subject }: { subject: string }): VNode {
  const { table, status, writable } = useLive();
  const [intent, setIntent] = useState<Intent>();
  const revisionId = table.data?.revisionId ?? '';
  const errors = status.data?.routes.errors ?? [];
  return (
    <Page
      title="Routes"
      lead="Tried from the top. The first route that matches takes the request."
      action={
        writable &&
        table.data && (
          <div class="actions">
            <ApplyFile revisionId={revisionId} />
            <button class="primary" onClick={() => setIntent({ action: 'add', revisionId })}>
              <Icon name="plus" />
              Add route
            </button>
          </div>
        )
      }
    >
      <ReadOnlyNotice />
      {errors.length > 0 && (
        <Notice tone="warn" title="The stored table has problems">
          <Errors errors={errors} />
        </Notice>
      )}
      <Await loaded={table} what="the routes">
        {({ rows }) =>
          rows.length > 0 ? (
            <RouteList
              key={subject}
              rows={rows}
              initialQuery={subject}
              onAction={(action, row) => setIntent({ action, row, revisionId })}
            />
          ) : (
            <div class="card">
              {!status.data?.ready ? (
                <Empty icon="wait" title="Waiting for the route table">
                  <p>This instance has not read one from Redis yet, and answers requests with 503.</p>
                </Empty>
              ) : (
                <Empty icon="routes" title="No routes yet">
                  {writable && <p>Add a route, or apply a file of them: JSON, YAML or a Spring application.yml.</p>}
                </Empty>
              )}
            </div>
          )
        }
      </Await>
      {intent && <RouteDialog intent={intent} onClose={() => setIntent(undefined)} />}
    </Page>
  );
}
