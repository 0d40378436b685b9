import type { HolderDefinition } from 'nestjs-redis-broadcast';
import { canonicalJson, formatPath } from '../../../contract/values/json.js';
import { someOf } from '../../../contract/words.js';
import { FormModel } from './model.js';

const MOST_NAMED = 10;

/** The form of the apps that have one schema and the same defaults. */
export interface AppForm {
  apps: string;
  model: FormModel;
}

/** `belowOf` gives what lies under the edited value for one sort of holder. */
export function formsOf(
  definitions: HolderDefinition[],
  belowOf: (definition: HolderDefinition) => unknown,
): AppForm[] {
  const sorts = new Map<string, { apps: Set<string>; model: FormModel }>();
  for (const definition of definitions) {
    const given = { schema: definition.schema, defaults: belowOf(definition) };
    const id = canonicalJson(given);
    if (!sorts.has(id)) sorts.set(id, { apps: new Set(), model: new FormModel(given) });
    sorts.get(id)?.apps.add(definition.app);
  }
  const forms = [...sorts.values()].filter(({ model }) => model.fits({}));
  const names = forms.map(({ apps }) => [...apps].join(', '));
  return forms.map(({ model }, at) => {
    const [apps = '', nth] = [names[at], names.slice(0, at).filter((name) => name === names[at]).length + 1];
    return { apps: nth > 1 ? `${apps} (${nth})` : apps, model };
  });
}

/** A diff of the stored value does not show what a change does to the defaults. */
export function warningsAboutDefaults(forms: AppForm[], before: unknown, after: unknown): string[] {
  return forms.flatMap(({ apps, model }) => {
    const paths = model.sideEffects(before, after);
    const named = someOf(paths.map(formatPath), MOST_NAMED);
    return paths.length > 0 ? `For ${apps}, this also changes ${named}, since other defaults then count.` : [];
  });
}
