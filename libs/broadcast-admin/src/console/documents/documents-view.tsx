import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { DocumentSummary } from '../../contract/api.js';
import { counted } from '../../contract/words.js';
import { Await, Badge, Empty } from '../components/feedback.js';
import { Grid, Page } from '../components/page.js';
import { type Searchable, SearchList } from '../components/search-list.js';
import { Ago } from '../components/time.js';
import { admin, LIST_TIMING } from '../data/api.js';
import { linkTo, type Place } from '../data/place.js';
import { useLoad } from '../data/requests.js';
import { DocumentPage } from './document-page.js';
import { Tally } from './tally.js';

function toRow(document: DocumentSummary): DocumentSummary & Searchable {
  const { key, holders, converged, canaries, overrides } = document;
  const marks = [
    holders === 0 && 'is:unheld',
    holders > 0 && !converged && 'is:unconverged',
    canaries > 0 && 'is:rolling',
    overrides && 'is:overridden',
  ];
  return { ...document, id: key, words: [key.toLowerCase(), ...marks.filter(Boolean)].join('\n') };
}

const Row = ({
  row: { key, revision, at, by, holders, applied, lost, canaries, overrides },
}: {
  row: DocumentSummary;
}): VNode => (
  <tr>
    <th scope="row">
      <a href={linkTo('documents', { key })}>{key}</a>
    </th>
    <td>
      <div class="chips">
        <Tally holders={holders} applied={applied} lost={lost} />
        {canaries > 0 && <Badge tone="info">Rolling out</Badge>}
        {overrides && <Badge tone="info">{counted(overrides, 'override')}</Badge>}
      </div>
    </td>
    <td>{revision ? `Revision ${revision}` : <span class="muted">Initial</span>}</td>
    <td class="muted">
      {at && (
        <>
          <Ago at={at} /> · {by}
        </>
      )}
    </td>
  </tr>
);

export const NoDocuments = (): VNode => (
  <div class="card">
    <Empty icon="documents" title="No documents yet">
      <p>A document is listed once an app opens it. If one is running, check the namespace.</p>
    </Empty>
  </div>
);

function DocumentList({ query }: { query?: string }): VNode {
  const documents = useLoad(() => admin.documents(), [], LIST_TIMING);
  const rows = useMemo(() => documents.data?.map(toRow), [documents.data]);
  return (
    <Page title="Documents" lead="Change one, and see every instance that holds it apply the change.">
      <Await loaded={{ ...documents, data: rows }} what="the documents">
        {(all) =>
          all.length === 0 ? (
            <NoDocuments />
          ) : (
            <SearchList rows={all} query={query} noun="document" placeholder="Search by key, or is:unconverged">
              {(page) => (
                <Grid label="Documents" class="documents" columns={['Document', 'Fleet', 'Revision', 'Last change']}>
                  {page.map((row) => (
                    <Row key={row.key} row={row} />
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

export function DocumentsView(place: Place): VNode {
  const { key, q } = place.params;
  return key ? <DocumentPage key={key} documentKey={key} place={place} /> : <DocumentList query={q} />;
}
