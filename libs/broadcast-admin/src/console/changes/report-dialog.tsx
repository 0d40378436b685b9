import type { DocumentReport, InstanceReport } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import { isHeardFrom, NOTHING_STORED } from '../../contract/convergence.js';
import {
  counted,
  describeEffects,
  describeFailure,
  HIDDEN_EVERYWHERE,
  isHiddenEverywhere,
} from '../../contract/words.js';
import { Badge, Errors, Notice } from '../components/feedback.js';
import { Grid } from '../components/page.js';
import { StandingBadge } from '../components/standing.js';
import type { Subject } from '../data/subject.js';
import { OutcomeDialog } from './outcome-dialog.js';

interface ReportProps {
  report: DocumentReport;
  subject: Pick<Subject, 'name' | 'holders'>;
  isDeletion?: boolean;
  onClose: () => void;
}

/** `isLate`: it answered after the report was made. `isBusy`: it has not answered, but is alive. */
type Line = InstanceReport & { isLate?: boolean; isBusy?: boolean };

/** The report waits only so long. What a slow instance has made of the change since then is in its heartbeats. */
function linesOf({ report, subject: { holders = [] }, isDeletion }: ReportProps): Line[] {
  const { revisionId } = isDeletion ? NOTHING_STORED : report;
  const alive = new Map(holders.filter(isHeardFrom).map((holder) => [holder.id, holder]));
  return report.instances.map((line) => {
    const holder = alive.get(line.id);
    if (line.status !== 'silent' || !holder) return line;
    const { status, errors } = holder;
    const hasChange = holder.revisionId === revisionId || holder.revision > report.revision;
    const hasAnswered = status === 'failed' || (hasChange && (status === 'applied' || status === 'partial'));
    return hasAnswered ? { ...line, status, errors, isLate: true } : { ...line, isBusy: true };
  });
}

/** Who applied a change, instance by instance. */
export function ReportDialog(props: ReportProps): VNode {
  const { report, subject, isDeletion, onClose } = props;
  const { revision, lost, abortedRollout } = report;
  const lines = linesOf(props);
  const applied = lines.filter(({ status }) => status === 'applied').length;
  const isHidden = isHiddenEverywhere(report);
  const failure = describeFailure(lines);
  const isLive = applied === lines.length && !isHidden;
  const outcome = lines.length === 0 ? 'stored' : isLive ? 'live' : isHidden ? 'hidden' : 'not fully applied';
  return (
    <OutcomeDialog
      title={isDeletion ? `${subject.name} is deleted` : `Revision ${revision} of ${subject.name} is ${outcome}`}
      onClose={onClose}
    >
      <Notice
        tone={outcome === 'live' && lost.length === 0 ? 'good' : 'warn'}
        title={
          lines.length > 0
            ? `Applied on ${applied} of ${counted(lines.length, 'instance')}`
            : 'No running instance holds it'
        }
      >
        {lines.some(({ status }) => status === 'silent') && (
          <p>
            The change is stored. An instance that has not answered may be slow or cut off from Redis, and may yet apply
            it or fail. This list follows it.
          </p>
        )}
        {failure && <p>{failure}</p>}
        {isHidden && <p>{HIDDEN_EVERYWHERE}</p>}
        {describeEffects(lines).map((line) => (
          <p>{line}</p>
        ))}
        {abortedRollout && <p>It has aborted the rollout that was under way.</p>}
        {lost.length > 0 && <p>Lost, and perhaps still running an old revision: {lost.join(', ')}.</p>}
      </Notice>
      {lines.length > 0 && (
        <div class="card">
          <Grid label="Report" class="report" columns={['Instance', 'Status', 'Time']}>
            {lines.map(({ id, status, ms, errors, isLate, isBusy }) => (
              <tr>
                <th scope="row">{id}</th>
                <td>
                  {isBusy ? <Badge tone="wait">Not done yet</Badge> : <StandingBadge standing={status} />}
                  <Errors errors={errors} />
                </td>
                <td class="muted">{isLate ? 'late' : ms === undefined ? 'no answer' : `${Math.round(ms)} ms`}</td>
              </tr>
            ))}
          </Grid>
        </div>
      )}
    </OutcomeDialog>
  );
}
