import type { Millis } from '../../core/duration.js';

export async function timed<T>(work: () => Promise<T>): Promise<{ time: Millis; result: T }> {
  const start = performance.now();
  const result = await work();
  return { time: performance.now() - start, result };
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** A size that the environment may change, for a quick try. */
export function setting(name: string, usual: number): number {
  const value = Number(process.env[name] ?? usual);
  if (Number.isInteger(value) && value > 0) return value;
  throw new Error(`${name} must be a whole number above 0. Leave it unset for ${usual}.`);
}
