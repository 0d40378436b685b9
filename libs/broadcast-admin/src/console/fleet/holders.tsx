import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Holder, Standing } from '../../contract/api.js';
import { useFirstFew } from '../changes/diff.js';
import { ReportDialog } from '../changes/report-dialog.js';
import { Empty, Errors, Failure } from '../components/feedback.js';
import { Grid } from '../components/page.js';
import { StandingBadge, STANDINGS } from '../components/standing.js';
import { admin, useMayWrite } from '../data/api.js';
import { useAction } from '../data/requests.js';
import type { Subject } from '../data/subject.js';

/** An instance may fail on each of a thousand documents. */
const ERRORS_AT_A_TIME = 10;

interface DetailsProps {
  id: string;
  standing: Standing;
  errors: string[];
  onDismissed: () => void;
}

/** What an instance's standing means, its errors, and the way to dismiss a lost one. */
export function HolderDetails({ id, standing, errors, onDismissed }: DetailsProps): VNode {
  const dismiss = useAction(() => admin.dismiss(id).finally(onDismissed));
  const mayWrite = useMayWrite();
  const [shown, more] = useFirstFew(errors, ERRORS_AT_A_TIME);
  return (
    <>
      <span class="muted">{STANDINGS[standing].meaning ?? (errors.length === 0 && 'No errors')}</span>
      <Errors errors={shown} />
      {more}
      {standing === 'lost' && mayWrite && (
        <button aria-busy={dismiss.busy} aria-label={`Dismiss ${id}`} onClick={dismiss.run}>
          Dismiss
        </button>
      )}
      {dismiss.error && <Failure title="Not dismissed" error={dismiss.error} />}
    </>
  );
}

/** What each holder of a document is running. */
export function Holders({
  subject,
  instances,
}: {
  subject: Subject;
  instances: (Holder & { standing: Standing })[];
}): VNode {
  if (instances.length === 0) return <Empty icon="fleet" title={`No running instance holds ${subject.name}`} />;
  const hasSeveralApps = instances.some(({ app }) => app !== instances[0]?.app);
  return (
    <Grid label="Instances" class="instances" columns={['Instance', 'Status', 'Revision', 'Details']}>
      {instances.map(({ id, app, standing, revision, revisionId, errors }) => (
        <tr key={id}>
          <th scope="row">
            {id} {hasSeveralApps && <small>{app}</small>}
          </th>
          <td>
            <StandingBadge standing={standing} />
          </td>
          <td>{revision > 0 ? <a href={subject.link('history', revisionId)}>Revision {revision}</a> : 'None'}</td>
          <td>
            <HolderDetails id={id} standing={standing} errors={errors} onDismissed={subject.poll} />
          </td>
        </tr>
      ))}
    </Grid>
  );
}

/** Tells every holder to read the key, and shows their report. */
export function RefreshButton({ subject }: { subject: Subject }): VNode | null {
  const refresh = useAction(() => subject.api.refresh().finally(subject.poll));
  const [dismissed, dismiss] = useState<unknown>();
  if (!useMayWrite()) return null;
  return (
    <>
      <button
        aria-busy={refresh.busy}
        title={`Tell every instance to read ${subject.name} again`}
        onClick={refresh.run}
      >
        Refresh fleet
      </button>
      {refresh.error && <Failure title="The fleet was not refreshed" error={refresh.error} />}
      {refresh.result && refresh.result !== dismissed && (
        <ReportDialog report={refresh.result} subject={subject} onClose={() => dismiss(refresh.result)} />
      )}
    </>
  );
}
