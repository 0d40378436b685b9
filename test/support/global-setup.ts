import { tmpdir } from 'node:os';
import { findRedis } from '../../src/cli/up/find-redis';

export default function globalSetup() {
  process.env.TEST_REDIS_PROGRAM = JSON.stringify(findRedis('.cache', tmpdir()));
}
