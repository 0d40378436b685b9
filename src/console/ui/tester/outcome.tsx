import type { VNode } from 'preact';
import { counted, Grid, linkTo, Notice, type Tone } from '#admin/console';
import type { Explanation } from '../../../proxy/index.js';
import { useLive } from '../data/live.js';

const RouteLink = ({ id }: { id: string }): VNode => <a href={linkTo('routes', { q: id })}>{id}</a>;

function headingOf({ error, status = 0, unaskedGuards }: Explanation): { tone: Tone; title: string } {
  if (status === 401 || status === 403) return { tone: 'bad', title: 'A route matches, but refuses this request' };
  if (error) return { tone: 'bad', title: 'A route matches, but fails' };
  if (unaskedGuards) return { tone: 'warn', title: 'A route matches, but a guard may refuse this request' };
  return { tone: status >= 400 ? 'warn' : 'good', title: 'A route matches' };
}

function Verdict({ explanation }: { explanation: Explanation }): VNode {
  const { routeId, target, status, location, variables, error, unaskedGuards } = explanation;
  if (routeId === null) {
    return error ? (
      <Notice tone="bad" title="The gateway refuses this request">
        <p>{error}</p>
        <p>It answers {status}.</p>
      </Notice>
    ) : (
      <Notice tone="warn" title="No route matches">
        <p>The gateway answers {status}.</p>
      </Notice>
    );
  }
  return (
    <Notice {...headingOf(explanation)}>
      {error && <p>{error}</p>}
      <dl class="facts">
        <dt>Route</dt>
        <dd>
          <RouteLink id={routeId} />
        </dd>
        {target && <dt>{unaskedGuards ? 'Target, if let in' : 'Target'}</dt>}
        {target && <dd class="mono">{target}</dd>}
        {status && <dt>The gateway answers</dt>}
        {status && <dd class="mono">{location ? `${status} to ${location}` : status}</dd>}
        {unaskedGuards && <dt>Not asked</dt>}
        {unaskedGuards && <dd>{unaskedGuards.join(', ')}, because a test calls nothing outside the gateway</dd>}
        {Object.entries(variables).map(([name, value]) => (
          <>
            <dt class="mono">{`{${name}}`}</dt>
            <dd class="mono">{value}</dd>
          </>
        ))}
      </dl>
    </Notice>
  );
}

/** Where a request would go, and why not elsewhere. */
export function Outcome({ explanation }: { explanation: Explanation }): VNode {
  const { table, status } = useLive();
  const disabled = table.data?.rows.filter(({ enabled }) => !enabled).length ?? 0;
  const isCanary = status.data?.routes.candidate ?? status.data?.services?.candidate;
  return (
    <>
      <Verdict explanation={explanation} />
      {isCanary && <Notice tone="info" title="This gateway is trying a rollout, so the others may answer otherwise" />}
      {explanation.rejected.length > 0 && (
        <section class="card">
          <header>
            <h2>Why not these routes</h2>
            <small>Nearest first</small>
          </header>
          <Grid label="Rejected routes" class="rejected" columns={['Route', 'Lost on', 'Why']}>
            {explanation.rejected.map(({ routeId, predicate, reason }) => (
              <tr>
                <th scope="row">
                  <RouteLink id={routeId} />
                </th>
                <td>
                  <div class="chips">
                    <code>{predicate}</code>
                  </div>
                </td>
                <td>{reason}</td>
              </tr>
            ))}
          </Grid>
        </section>
      )}
      {disabled > 0 && (
        <p class="muted">
          The table has <a href={linkTo('routes', { q: 'is:disabled' })}>{counted(disabled, 'disabled route')}</a>,
          which no request can match.
        </p>
      )}
    </>
  );
}
