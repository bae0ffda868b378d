/** Two decades, less what floating point loses. */
const LOG_RATIO = 99.9;

/**
 * Whether values read better on a log axis: they are positive, span decades, and are not evenly spread as they are.
 * Draws from 0 to 1 span decades too, by their smallest.
 */
export function suitsLogScale(values: number[]): boolean {
  const sorted = [...new Set(values)].sort((a, b) => a - b);
  const [least = 0, most = 0] = [sorted[0], sorted.at(-1)];
  if (least <= 0 || most / least < LOG_RATIO) return false;
  const middle = sorted[Math.floor((sorted.length - 1) / 2)] ?? least;
  const linearPlace = (middle - least) / (most - least);
  const logPlace = Math.log(middle / least) / Math.log(most / least);
  return Math.abs(logPlace - 0.5) <= Math.abs(linearPlace - 0.5);
}

const DECIMAL = /^\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*$/i;

/** Parameters are text, and some of it stands for numbers. */
export function numberIn(text: string): number | undefined {
  return DECIMAL.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined;
}
