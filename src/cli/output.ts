import { json, lines } from './render/text.js';

/** The exit code of a command that worked while the fleet has not converged. Any failure is 1. */
const NOT_CONVERGED = 2;

export interface OutputOptions {
  json?: boolean;
}

export const print = (text: string): void => void process.stdout.write(`${text}\n`);

/** Goes to standard error, so that it never ends up in a pipe's data. */
export const warn = (text: string): void => void process.stderr.write(`${lines(text)}\n`);

/** Prints an answer for a program or for a person. */
export function show<Answer>(options: OutputOptions, answer: Answer, render: (answer: Answer) => string): void {
  print(options.json ? json(answer) : render(answer));
}

export function exitBy({ converged }: { converged: boolean }): void {
  process.exitCode = converged ? 0 : NOT_CONVERGED;
}
