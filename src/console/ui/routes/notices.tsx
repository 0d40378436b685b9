import type { VNode } from 'preact';
import { Errors, linkTo, Notice, RolloutNotice, Unusable } from '#admin/console';
import { useLive } from '../data/live.js';
import { useRoutes } from './subject.js';

/** What is wrong with the stored table, if anything, and the way to mend it. */
export function TableTrouble(): VNode {
  const { routes, readOnlyReason } = useLive().status.data ?? {};
  const { state, revision, errors = [] } = routes ?? {};
  const subject = useRoutes();
  const history = <a href={subject.link('history')}>History</a>;
  return (
    <>
      <Unusable subject={subject} errors={state === 'failed' ? errors : []} inUse={routes} />
      {state === 'failed' && !revision && !readOnlyReason && (
        <Notice tone="info" title="This instance has no earlier table to store again">
          <p>
            Apply a file under <a href={linkTo('routes')}>Routes</a>, or roll back under {history}.
          </p>
        </Notice>
      )}
      {state !== 'failed' && errors.length > 0 && (
        <Notice tone="warn" title="The stored table has problems">
          <Errors errors={errors} />
          {readOnlyReason ? (
            <p>Mend them in the program that owns the table.</p>
          ) : (
            <p>
              {state === 'partial' && (
                <>
                  Edit, disable or delete <a href={linkTo('routes', { q: 'is:invalid' })}>the invalid routes</a>.{' '}
                </>
              )}
              You can undo the change under {history}.
            </p>
          )}
        </Notice>
      )}
    </>
  );
}

/** What anyone who is about to change the routes should know. */
export function RouteNotices(): VNode {
  const { status, rollout } = useLive();
  const readOnlyReason = status.data?.readOnlyReason;
  return (
    <>
      {readOnlyReason && (
        <Notice tone="info" icon="lock" title="Routes are read-only here">
          <p>{readOnlyReason}</p>
        </Notice>
      )}
      <TableTrouble />
      <RolloutNotice subject={useRoutes()} rollout={rollout.data?.last} />
    </>
  );
}
