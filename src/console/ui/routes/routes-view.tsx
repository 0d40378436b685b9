import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Await, Empty, Grid, Icon, Page, type Place, SearchList } from '#admin/console';
import { useLive } from '../data/live.js';
import { ApplyFile } from './apply-file.js';
import { ExportFile } from './export-file.js';
import { RouteNotices } from './notices.js';
import { type Intent, RouteDialog } from './route-dialog.js';
import { Row } from './row.js';
import { useRoutes } from './subject.js';

const COLUMNS = ['Route', 'Matches', 'Filters', 'Upstream'];

export function RoutesView({ params }: Place): VNode {
  const { table, discovered, rows, status } = useLive();
  const { writable } = useRoutes();
  const [intent, setIntent] = useState<Intent>();
  return (
    <Page
      title="Routes"
      lead="Tried from the top. The first route that matches takes the request."
      action={
        table.data && (
          <div class="actions">
            {status.data?.ready && <ExportFile />}
            {writable && <ApplyFile />}
            {writable && (
              <button class="primary" onClick={() => setIntent({ action: 'add' })}>
                <Icon name="plus" />
                Add route
              </button>
            )}
          </div>
        )
      }
    >
      <RouteNotices />
      <Await loaded={{ ...table, error: table.error ?? discovered.error, data: rows && table.data }} what="the routes">
        {(stored) =>
          rows?.length ? (
            <SearchList
              rows={rows}
              query={params.q}
              noun="route"
              placeholder="Search by id, path, host or upstream"
              hint="To see which route takes a given URL, use the tester."
            >
              {(page) => (
                <Grid label="Routes" class="routes" columns={writable ? [...COLUMNS, 'Actions'] : COLUMNS}>
                  {page.map((row) => (
                    // By its id, or the focus would pass from a deleted route's button to the next route's.
                    <Row
                      key={row.id ?? row.position}
                      row={row}
                      writable={writable}
                      onAction={(action) =>
                        setIntent({ action, row, revisionId: stored.revisionId, among: stored.rows })
                      }
                    />
                  ))}
                </Grid>
              )}
            </SearchList>
          ) : (
            <div class="card">
              {!status.data?.ready ? (
                <Empty icon="wait" title="Waiting for the route table">
                  <p>This instance has not read one from Redis yet, and answers requests with 503.</p>
                </Empty>
              ) : (
                <Empty icon="routes" title="No routes yet">
                  {!!stored.settings.discovery && <p>Discovery is on, but has no service to open.</p>}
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
