import type { VNode } from 'preact';
import type { ChangeRequest } from '../../contract/api.js';
import { spellDuration } from '../../contract/times.js';
import { Badge, type Tone } from '../components/feedback.js';

export const VERBS: Record<ChangeRequest['kind'], string> = {
  set: 'Change',
  unset: 'Unset fields of',
  rollback: 'Roll back',
  delete: 'Delete',
  override: 'Override',
  removeOverride: 'End an override of',
};

function mannersOf(options: ChangeRequest['options']): [Tone, string][] {
  const { force, immediate, overwrite, add, stages, bakeMs, manual, minSamples, ignore, expect } = options;
  const manners: [unknown, Tone, string][] = [
    [force, 'warn', 'Forced: no check and no trial'],
    [immediate, 'warn', 'Skips the rollout policy'],
    [overwrite, 'warn', "May undo others' changes"],
    [add, 'warn', 'May add fields that nobody reads'],
    [ignore?.length, 'warn', `Ignores ${ignore?.join(' and ')}`],
    [minSamples === 0, 'warn', 'Promoted without evidence'],
    [stages, 'info', `In stages: ${stages?.join(', ')}`],
    [bakeMs !== undefined, 'info', `Bakes for ${spellDuration(bakeMs ?? 0)}`],
    [minSamples, 'info', `Needs ${minSamples} samples`],
    [manual, 'info', 'Promoted by hand'],
    [expect?.length, 'info', `Expects ${expect?.join(', ')}`],
  ];
  return manners.filter(([isSet]) => isSet).map(([, tone, label]) => [tone, label]);
}

/** Why a change is asked for, and how it would be made. */
export function RequestFacts({ request: { reason, options } }: { request: ChangeRequest }): VNode {
  const manners = mannersOf(options);
  return (
    <>
      {reason ? <q>{reason}</q> : <p class="muted">No reason is given.</p>}
      {manners.length > 0 && (
        <div class="chips wraps">
          {manners.map(([tone, label]) => (
            <Badge tone={tone}>{label}</Badge>
          ))}
        </div>
      )}
    </>
  );
}
