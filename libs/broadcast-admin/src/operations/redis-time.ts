import type { RedisConnection } from 'nestjs-redis-broadcast';

/** In milliseconds. Overrides end by Redis's clock, and this machine's may be wrong. */
export async function timeOf(redis: RedisConnection): Promise<number> {
  const [seconds, microseconds] = await redis.send((client) => client.time());
  return Number(seconds) * 1000 + Number(microseconds) / 1000;
}
