import { startBus } from '../harness/bus.js';
import { interleave, printRatio } from '../harness/results.js';

export const title = 'one publisher, three subscriber processes';
export const needs = ['redis-server'];

const ROUNDS = 15;
const SUBSCRIBERS = 3;
const LOAD = { messages: 50_000, inFlight: 100, bytes: 200 };

async function startWarm(name, file, exported) {
  const bus = await startBus(file, exported, SUBSCRIBERS);
  await bus.flood(LOAD);
  return { name, ...bus };
}

export async function run() {
  const library = await startWarm('This library', 'library.js', 'broadcast');
  const nest = await startWarm("Nest's Transport.REDIS", 'nest-transport.js', 'emit');
  const raw = await startWarm('Raw ioredis', 'ioredis.js', 'channel');
  const results = await interleave([library, nest, raw], ROUNDS, (bus) => bus.flood(LOAD));
  results.print({
    perSecond: 'Messages a second',
    inRedis: 'CPU µs each: Redis',
    inPublisher: 'Publisher',
    inSubscriber: 'One subscriber',
  });
  printRatio(`To ${nest.name}`, results.ratio('perSecond', library, nest));
  printRatio('To raw ioredis', results.ratio('perSecond', library, raw));
}
