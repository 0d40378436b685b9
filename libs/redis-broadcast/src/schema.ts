interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Result<Output> = { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** Any Standard Schema (https://standardschema.dev), such as one of zod, Valibot or ArkType. */
export interface Schema<Output = unknown, Input = Output> {
  readonly '~standard': {
    readonly validate: (value: unknown) => Result<Output> | Promise<Result<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

const MOST_ISSUES = 10;

/** Gives the schema's output, or throws with each issue and its path. */
export async function validate<Output>(schema: Schema<Output, unknown>, input: unknown): Promise<Output> {
  const result = await schema['~standard'].validate(input);
  if (!result.issues) return result.value;
  const lines = result.issues.slice(0, MOST_ISSUES).map(describe);
  if (result.issues.length > MOST_ISSUES) lines.push(`and ${result.issues.length - MOST_ISSUES} more`);
  throw new Error(lines.join('; '));
}

function describe({ message, path = [] }: Issue): string {
  const where = path.map((part) => String(typeof part === 'object' ? part.key : part)).join('.');
  return where ? `${where}: ${message}` : message;
}
