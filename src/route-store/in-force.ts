import type { LiveDocument } from 'nestjs-redis-broadcast';

type Document<Value> = Pick<LiveDocument<Value>, 'value' | 'stableValue' | 'status'>;

/**
 * What `apply` has built from each value of a document. The document says which one is in force, so a value that is only
 * being tried serves no request, and going back from it builds nothing.
 */
export class InForce<Value extends object, Built> {
  private readonly built = new WeakMap<Value, Built>();
  private whileOpening?: Built;
  private isLoaded = false;

  /** There is no document until it has been opened, which applies its first value. */
  constructor(private readonly document: () => Document<Value> | undefined) {}

  get current(): Built | undefined {
    const document = this.document();
    return document ? this.builtOnceLoaded(document, document.value) : this.whileOpening;
  }

  /** It differs from `current` only on a canary. */
  get stable(): Built | undefined {
    const document = this.document();
    return document ? this.builtOnceLoaded(document, document.stableValue) : this.whileOpening;
  }

  of(value: Value): Built | undefined {
    return this.built.get(value);
  }

  add(value: Value, built: Built): void {
    this.built.set(value, built);
    this.whileOpening = this.document() ? undefined : built;
  }

  /**
   * Until a document has loaded, its value is the empty `initial`, which `apply` may have built too. To serve that would
   * answer 404 for routes that exist, so it counts only once the key is known to be absent.
   */
  private builtOnceLoaded(document: Document<Value>, value: Value): Built | undefined {
    this.isLoaded ||= document.status.revision > 0 || !['waiting', 'failed'].includes(document.status.state);
    return this.isLoaded ? this.built.get(value) : undefined;
  }
}
