import type { Explanation, Layer, Override } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { DocumentApi, Holder } from '../../contract/api.js';
import { isHeardFrom } from '../../contract/convergence.js';
import { describeTarget } from '../../contract/words.js';
import { Await } from '../components/feedback.js';
import { Grid } from '../components/page.js';
import { type Searchable, SearchList } from '../components/search-list.js';
import { POLL_MS } from '../data/api.js';
import { amendPlace } from '../data/place.js';
import { useLoad } from '../data/requests.js';
import { describeTimeLeft, isTimed } from './timing.js';

const LONGEST_SHOWN = 300;
const LAYERS: Record<Layer['layer'], string> = {
  initial: 'Initial value',
  defaults: 'Default',
  stored: 'Stored',
  override: 'Override',
};

const addressOf = ({ app, id }: Holder): string => `${app}:${id}`;

function spell(value: unknown): string {
  const json = JSON.stringify(value) ?? '';
  return json.length > LONGEST_SHOWN ? `${json.slice(0, LONGEST_SHOWN)}…` : json;
}

const sourceOf = ({ layer, override }: Layer): string =>
  override ? `the override for ${describeTarget(override)}` : LAYERS[layer].toLowerCase();

function toRow(field: Explanation): Explanation & Searchable {
  const words = [field.path, spell(field.value), field.winner && sourceOf(field.winner)].join('\n');
  return { ...field, id: field.path, words: words.toLowerCase() };
}

const Row = ({ field: { path, value, winner, hides } }: { field: Explanation }): VNode => (
  <tr>
    <th scope="row">{path || 'The whole value'}</th>
    <td>
      <code>{spell(value)}</code>
    </td>
    <td>
      {winner && <span class={winner.override ? 'tag accent' : 'tag'}>{LAYERS[winner.layer]}</span>}
      {winner?.override && ` for ${describeTarget(winner.override)} · ${describeTimeLeft(winner.override)}`}
      {hides.map((layer) => (
        <small>
          Hides <code>{spell(layer.value)}</code> ({sourceOf(layer)})
        </small>
      ))}
    </td>
  </tr>
);

/** Chooses between the stored value and that of one instance, which is the `as` of the address. */
export function InstanceChoice({ holders, chosen }: { holders: Holder[]; chosen?: string }): VNode | null {
  const addresses = new Set([...holders.filter(isHeardFrom).map(addressOf), ...(chosen ? [chosen] : [])]);
  return addresses.size > 0 ? (
    <label class="instance-choice">
      Show
      <select value={chosen ?? ''} onChange={({ currentTarget }) => amendPlace({ as: currentTarget.value, q: '' })}>
        <option value="">What is stored</option>
        {[...addresses].map((address) => (
          <option key={address} value={address}>
            The value on {address}
          </option>
        ))}
      </select>
    </label>
  ) : null;
}

interface ValueProps {
  api: DocumentApi;
  /** `app:instance`. */
  address: string;
  holders: Holder[];
  overrides?: readonly Override[];
  /** The `q` of the address. */
  query?: string;
}

/** The value as one instance has it, and the layer that each field comes from. */
export function InstanceValue({ api, address, holders, overrides = [], query }: ValueProps): VNode {
  const { revisionId, candidate, status } = holders.find((holder) => addressOf(holder) === address) ?? {};
  const polls = overrides.some(isTimed);
  const loaded = useLoad(
    () => api.valueOn(address, { explain: '' }),
    [revisionId, candidate, status, polls],
    polls ? { everyMs: 2 * POLL_MS, isLarge: true } : {},
  );
  const rows = useMemo(() => loaded.data?.explanations?.map(toRow), [loaded.data]);
  return (
    <Await loaded={{ ...loaded, data: rows }} what={`the value on ${address}`}>
      {(all) => (
        <>
          <SearchList rows={all} query={query} noun="field" placeholder="Search by name, value or source">
            {(page) => (
              <Grid label="Fields" class="explained" columns={['Field', 'Value', 'Comes from']}>
                {page.map((field) => (
                  <Row key={field.path} field={field} />
                ))}
              </Grid>
            )}
          </SearchList>
          <small>This is before the instance's schema, which may fill in or convert fields. Secrets are masked.</small>
        </>
      )}
    </Await>
  );
}
