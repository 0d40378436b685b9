import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';

/** One stream of chance. */
export class Random {
  private readonly generator;

  constructor(seed: number) {
    this.generator = xoroshiro128plus(seed);
    // Neighbouring seeds begin alike.
    this.generator.jump();
  }

  /** A stream whose draws do not shift this one's. */
  fork() {
    return new Random(this.generator.next());
  }

  fraction() {
    return uniformFloat64(this.generator);
  }

  between(least: number, most: number) {
    return uniformInt(this.generator, least, most);
  }

  /** Each order of magnitude is as likely as any other. */
  scaled(least: number, most: number) {
    return Math.floor(least * ((most + 1) / least) ** this.fraction());
  }

  chance(probability: number) {
    return this.fraction() < probability;
  }

  pick<T>(choices: readonly T[]): T | undefined {
    return choices.length > 0 ? choices[this.between(0, choices.length - 1)] : undefined;
  }

  weighted<T extends { weight: number }>(choices: readonly T[]): T {
    let rest = this.fraction() * choices.reduce((sum, { weight }) => sum + weight, 0);
    return choices.find(({ weight }) => (rest -= weight) < 0);
  }
}

/** Makes the library's ids, its IVs and its `Math.random`, which the bundle renames, come from `random`. */
export function seedLibrary(random: Random) {
  const word = () => random.between(0, 0xffffffff).toString(16).padStart(8, '0');
  crypto.randomUUID = () => `${word()}-0000-4000-8000-0000${word()}`;
  crypto.randomBytes = (size: number) => Buffer.from(Array.from({ length: size }, () => random.between(0, 255)));
  syncBuiltinESMExports();
  globalThis.seededRandom = () => random.fraction();
}
