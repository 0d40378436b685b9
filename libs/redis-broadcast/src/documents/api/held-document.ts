import type { Observable } from 'rxjs';
import type { DocumentStatus } from '../../fleet/document-status.js';
import type { Outcome } from '../../handlers/outcome.js';
import type { Override } from '../../stores/revision.js';
import { fieldOf } from '../change/layer-edits.js';
import { stackOf } from '../holder/description.js';
import type { Holder, ReloadContext } from '../holder/holder.js';
import { explain, type Explanation } from '../layers/explain.js';
import { unended } from '../layers/overrides.js';
import type { InUse } from '../peers/standing.js';
import type { ObserveOptions, TrackedWork } from '../rollout/types.js';
import { LiveDocument } from './live-document.js';

/** The `LiveDocument` that `open` gives: the app's view of a holder. */
export class HeldDocument extends LiveDocument<unknown> {
  readonly changes$: Observable<unknown>;
  readonly #holder: Holder<unknown>;
  readonly #close: () => Promise<void>;

  constructor(holder: Holder<unknown>, close: () => Promise<void>) {
    super(holder.access, holder);
    this.#holder = holder;
    this.#close = close;
    this.changes$ = holder.replica.changes$;
  }

  get value(): unknown {
    return this.#holder.replica.state.inUse?.value;
  }

  get stableValue(): unknown {
    const { state, values } = this.#holder.replica;
    return (state.inUse?.candidate ? values.stable?.usable : state.inUse)?.value;
  }

  get candidate(): unknown {
    return this.#holder.participant.candidate;
  }

  get revision(): number {
    return this.status.revision;
  }

  get status(): DocumentStatus {
    return this.#holder.replica.state.status;
  }

  get overrides(): readonly Override[] {
    const { replica, definition } = this.#holder;
    return unended(replica.values.stable?.revision?.overrides, replica.layers.now).map((override) => {
      return {
        ...override,
        values: definition.format.secrets.sealer.open(override.values).value as Override['values'],
      };
    });
  }

  explain(path = ''): Explanation {
    const { secrets } = this.#holder.definition.format;
    return explain(
      stackOf(this.#holder.replica, (data) => secrets.sealer.open(data).value),
      fieldOf(path),
    );
  }

  observe(ok: boolean, options?: ObserveOptions): void {
    const { replica, participant } = this.#holder;
    const { inUse } = replica.state;
    if (options?.value !== undefined && options.value !== inUse?.value) return;
    participant.observations.count(ok ? 'ok' : 'error', options?.signal);
  }

  track(options?: Pick<ObserveOptions, 'signal'>): TrackedWork {
    return this.#holder.participant.observations.track(options?.signal);
  }

  /** Whether its app's HTTP requests are observed at the server. */
  static hasRequests(document: HeldDocument): boolean {
    return document.#holder.participant.observations.hasRequests;
  }

  reload(context: ReloadContext = {}): Promise<Outcome<InUse>> {
    return this.#holder.reload(context);
  }

  close(): Promise<void> {
    return this.#close();
  }
}
