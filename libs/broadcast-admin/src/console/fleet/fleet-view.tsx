import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Instance } from '../../contract/api.js';
import { isUpToDate } from '../../contract/convergence.js';
import { Await, Empty } from '../components/feedback.js';
import { Grid, Page } from '../components/page.js';
import { type Searchable, SearchList } from '../components/search-list.js';
import { StandingBadge } from '../components/standing.js';
import { admin, LIST_TIMING } from '../data/api.js';
import { linkTo, type Place } from '../data/place.js';
import { useLoad } from '../data/requests.js';
import { HolderDetails } from './holders.js';

const MOST_LINKED = 3;

/** Those in trouble come first. */
function DocumentLinks({ documents }: Pick<Instance, 'documents'>): VNode {
  const held = Object.entries(documents).sort(
    ([, a], [, b]) => Number(a.status === 'applied') - Number(b.status === 'applied'),
  );
  return (
    <>
      {held.slice(0, MOST_LINKED).map(([key, { revision }]) => (
        <div>
          <a href={linkTo('documents', { key })}>{key}</a>{' '}
          <small>{revision > 0 ? `revision ${revision}` : 'initial'}</small>
        </div>
      ))}
      {held.length > MOST_LINKED && <small>and {held.length - MOST_LINKED} more</small>}
    </>
  );
}

function toRow(instance: Instance): Instance & Searchable {
  const { app, id, status } = instance;
  return { ...instance, words: `${app}:${id} is:${status} ${isUpToDate(status) ? '' : 'is:unhealthy'}`.toLowerCase() };
}

export function FleetView({ params }: Pick<Place, 'params'>): VNode {
  const fleet = useLoad(() => admin.instances(), [], LIST_TIMING);
  const rows = useMemo(() => fleet.data?.map(toRow), [fleet.data]);
  return (
    <Page title="Fleet" lead="The instances that hold these documents, or handle these broadcasts.">
      <Await loaded={{ ...fleet, data: rows }} what="the fleet">
        {(all) =>
          all.length === 0 ? (
            <div class="card">
              <Empty icon="fleet" title="No instance is running" />
            </div>
          ) : (
            <SearchList rows={all} query={params.q} noun="instance" placeholder="Search by app or id, or is:unhealthy">
              {(page) => (
                <Grid label="Instances" class="fleet" columns={['Instance', 'Status', 'Documents', 'Details']}>
                  {page.map(({ id, app, status, documents, errors }) => (
                    <tr key={id}>
                      <th scope="row">
                        {id} <small>{app}</small>
                      </th>
                      <td>
                        <StandingBadge standing={status} />
                      </td>
                      <td>
                        <DocumentLinks documents={documents} />
                      </td>
                      <td>
                        <HolderDetails id={id} standing={status} errors={errors} onDismissed={fleet.reload} />
                      </td>
                    </tr>
                  ))}
                </Grid>
              )}
            </SearchList>
          )
        }
      </Await>
    </Page>
  );
}
