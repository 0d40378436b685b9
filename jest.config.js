import { availableParallelism } from 'node:os';

/** These drive whole programs from outside, and most of their time goes to starting them. `npm run test:e2e` runs them. */
export const END_TO_END = [
  ...['operating', 'console', 'admin', 'gateway-module', 'cli'],
  ...['examples', 'docs', 'simulation', 'chaos'],
].map((folder) => `<rootDir>/test/${folder}/`);

export default {
  roots: ['<rootDir>/libs', '<rootDir>/src', '<rootDir>/test'],
  testPathIgnorePatterns: END_TO_END,
  testRegex: '\\.spec\\.ts$',
  globalSetup: '<rootDir>/test/support/global-setup.ts',
  setupFilesAfterEnv: ['<rootDir>/test/support/cleanup.ts'],
  testEnvironment: '<rootDir>/test/support/environment.js',
  testTimeout: 60_000,
  // Much of a test's time is spent waiting on other processes.
  maxWorkers: availableParallelism() + 2,
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: {
    '^#admin$': '<rootDir>/libs/broadcast-admin/src/extension.ts',
    '^#common/(.*)\\.js$': '<rootDir>/libs/redis-broadcast/src/common/$1',
    '^#secrets$': '<rootDir>/libs/redis-broadcast/src/documents/content/secrets/secrets.ts',
    '^nestjs-redis-broadcast$': '<rootDir>/libs/redis-broadcast/src/index.ts',
    '^nestjs-redis-broadcast/admin$': '<rootDir>/libs/broadcast-admin/src/index.ts',
    '^nestjs-redis-broadcast/gateway$': '<rootDir>/src/index.ts',
    '^nestjs-redis-broadcast/(.*)$': '<rootDir>/libs/redis-broadcast/src/$1/index.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
  transform: {
    '\\.ts$': [
      '@swc/jest',
      {
        jsc: {
          target: 'es2023',
          parser: { syntax: 'typescript', decorators: true },
          transform: { legacyDecorator: true, decoratorMetadata: true },
        },
      },
    ],
  },
};
