import {
  type EvaluationContext,
  type FlagValue,
  type FlagValueType,
  type Logger,
  OpenFeatureEventEmitter,
  type Provider,
  ProviderEvents,
  type ResolutionDetails,
} from '@openfeature/server-sdk';
import type { Subscription } from 'rxjs';
import type { LiveDocument } from '../documents/api/live-document.js';
import { type Evaluators, evaluatorsOf } from './define-flags.js';
import type { FlagSet } from './flag-set.js';

type Resolve = <Value extends FlagValue>(
  name: string,
  fallback: Value,
  context: EvaluationContext,
  logger?: Logger,
) => Promise<ResolutionDetails<Value>>;

/** An OpenFeature provider on a document of `defineFlags`. It evaluates in memory, so it works while Redis is away. */
export class FlagsProvider implements Provider {
  readonly metadata = { name: 'nestjs-redis-broadcast' };
  readonly runsOn = 'server';
  readonly events = new OpenFeatureEventEmitter();

  readonly resolveBooleanEvaluation = this.resolverOf('boolean');
  readonly resolveStringEvaluation = this.resolverOf('string');
  readonly resolveNumberEvaluation = this.resolverOf('number');
  readonly resolveObjectEvaluation = this.resolverOf('object');

  private changes?: Subscription;

  constructor(private readonly document: Pick<LiveDocument<FlagSet>, 'value' | 'changes$'>) {
    evaluatorsOf(document.value);
  }

  initialize(): Promise<void> {
    let before = evaluatorsOf(this.document.value);
    this.changes?.unsubscribe();
    this.changes = this.document.changes$.subscribe((value) => {
      const after = evaluatorsOf(value);
      const flagsChanged = changedFlags(before, after);
      before = after;
      if (flagsChanged.length > 0) this.events.emit(ProviderEvents.ConfigurationChanged, { flagsChanged });
    });
    return Promise.resolve();
  }

  onClose(): Promise<void> {
    this.changes?.unsubscribe();
    return Promise.resolve();
  }

  private resolverOf(type: FlagValueType): Resolve {
    return (name, fallback, context, logger) => {
      const { byFlag, other } = evaluatorsOf(this.document.value);
      return Promise.resolve((byFlag.get(name) ?? other).resolve(type, name, fallback, context, logger));
    };
  }
}

function changedFlags(before: Evaluators, after: Evaluators): string[] {
  const hashIn = ({ byFlag }: Evaluators, name: string): string | undefined => byFlag.get(name)?.getFlag(name)?.hash;
  const names = new Set([...before.byFlag.keys(), ...after.byFlag.keys()]);
  return [...names].filter((name) => hashIn(before, name) !== hashIn(after, name));
}
