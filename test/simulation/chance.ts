/** A seeded source of chance (sfc32). */
export class Chance {
  private a = 0x9e3779b9;
  private b = 0x243f6a88;
  private c: number;
  private counter = 1;

  constructor(seed: number) {
    this.c = seed | 0;
    for (let round = 0; round < 15; round++) this.next();
  }

  /** In [0, 1). */
  next = (): number => {
    const drawn = (this.a + this.b + this.counter++) | 0;
    this.a = this.b ^ (this.b >>> 9);
    this.b = (this.c + (this.c << 3)) | 0;
    this.c = (((this.c << 21) | (this.c >>> 11)) + drawn) | 0;
    return (drawn >>> 0) / 2 ** 32;
  };

  /** Both ends included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  /** As likely to be tens as to be thousands. */
  spread(least: number, most: number): number {
    return Math.round(least * (most / least) ** this.next());
  }

  happens(probability: number): boolean {
    return probability > 0 && this.next() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[Math.floor(this.next() * choices.length)] as T;
  }

  /** A few of these, each with its own probability. */
  some<T>(choices: [probability: number, choice: T][]): T[] {
    return choices.flatMap(([probability, choice]) => (this.happens(probability) ? [choice] : []));
  }
}
