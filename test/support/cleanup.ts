import { closeScope, openScope } from './scope.js';

// After a failed `beforeAll`, Jest runs `afterEach` but not `beforeEach`.
let opened = false;

beforeEach(() => {
  openScope();
  opened = true;
});
afterEach(async () => {
  if (!opened) return;
  opened = false;
  await closeScope();
});
afterAll(closeScope);
