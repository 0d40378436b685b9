import type { SignalEvidence } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import { numeral, percentage } from '../../contract/words.js';
import { useFirstFew } from '../changes/diff.js';

const AT_A_TIME = 8;
const SIDES = { canaries: 'Canaries', others: 'Others' } as const;
const SYMPTOMS = { errors: 'Errors', rejections: 'Rejected', slow: 'Slow' } as const;

const keysOf = <Name extends string>(labels: Record<Name, string>): Name[] => Object.keys(labels) as Name[];

const troubleIn = ({ canaries: { errors, rejections, slow } }: SignalEvidence): number => errors + rejections + slow;

const Share = ({ count, total }: { count: number; total: number }): VNode =>
  count > 0 && total > 0 ? (
    <td>
      {percentage(count, total)} <small>{numeral(Math.round(count))}</small>
    </td>
  ) : (
    <td class="muted">{total > 0 ? 0 : '–'}</td>
  );

/** What the canaries and the others have observed, by app and signal. The canaries' worst comes first. */
export function Evidence({ evidence }: { evidence: SignalEvidence[] }): VNode {
  const [shown, more] = useFirstFew(
    evidence.toSorted((a, b) => troubleIn(b) - troubleIn(a)),
    AT_A_TIME,
  );
  return (
    <>
      <table class="evidence" aria-label="Evidence">
        <thead>
          <tr>
            {['Signal', 'Work', ...Object.values(SYMPTOMS)].map((column) => (
              <th scope="col">{column}</th>
            ))}
          </tr>
        </thead>
        {shown.map((signal) => (
          <tbody key={`${signal.app} ${signal.signal}`}>
            <tr>
              <th scope="rowgroup" colSpan={5}>
                {signal.app}
                {signal.signal && ` · ${signal.signal}`}
              </th>
            </tr>
            {keysOf(SIDES).map((side) => (
              <tr>
                <th scope="row">{SIDES[side]}</th>
                <td>{numeral(Math.round(signal[side].total))}</td>
                {keysOf(SYMPTOMS).map((symptom) => (
                  <Share count={signal[side][symptom]} total={signal[side].total} />
                ))}
              </tr>
            ))}
          </tbody>
        ))}
      </table>
      {more}
    </>
  );
}
