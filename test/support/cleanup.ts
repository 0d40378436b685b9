import { closeScope, openScope } from './scope.js';

beforeEach(openScope);
afterEach(closeScope);
afterAll(closeScope);
