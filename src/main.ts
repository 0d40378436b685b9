#!/usr/bin/env node
import 'reflect-metadata';
import { program } from './cli/program.js';

try {
  await program.parseAsync();
} catch (error) {
  console.error((error as Error).message);
  // A start that failed halfway may have left connections open.
  process.exit(1);
}
