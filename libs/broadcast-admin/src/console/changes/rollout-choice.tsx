import type { RolloutPolicy } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ChangeOptions } from '../../contract/api.js';
import { parseStages } from '../../contract/words.js';

/** Lets the user say how a change is to reach the fleet. Gives that as options, and the fields. */
export function useRolloutChoice(policy: RolloutPolicy | undefined, byDefault: boolean): [ChangeOptions, VNode] {
  const { stages: usualStages = [1, '25%'], bakeMs = 30_000, manual: usuallyManual = false } = policy ?? {};
  const [form, setForm] = useState({
    isStaged: byDefault,
    stages: usualStages.join(', '),
    seconds: String(bakeMs / 1000),
    manual: usuallyManual,
  });
  const { isStaged, stages, seconds, manual } = form;
  const set = (change: Partial<typeof form>): void => setForm({ ...form, ...change });

  const options = isStaged
    ? { stages: parseStages(stages), bakeMs: Math.round(Number(seconds) * 1000), manual }
    : { immediate: byDefault || undefined };
  const fields = (
    <div class="rollout-choice">
      <label class="check">
        <input type="checkbox" checked={isStaged} onChange={() => set({ isStaged: !isStaged })} />
        Roll out in stages
        <small>
          {byDefault && !isStaged
            ? 'Off: this skips the rollout policy.'
            : 'A few instances try it first, and it is taken back if they do worse.'}
        </small>
      </label>
      {isStaged && (
        <div>
          <label class="field">
            Stages
            <input required value={stages} onInput={(event) => set({ stages: event.currentTarget.value })} />
          </label>
          <label class="field">
            Seconds for each
            <input
              type="number"
              required
              min="0"
              step="any"
              value={seconds}
              onInput={(event) => set({ seconds: event.currentTarget.value })}
            />
          </label>
          <label class="check">
            <input type="checkbox" checked={manual} onChange={() => set({ manual: !manual })} />
            Wait to be promoted
          </label>
        </div>
      )}
    </div>
  );
  return [options, fields];
}
