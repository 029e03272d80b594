import { loadavg } from 'node:os';
import type { Millis } from '../../core/duration.js';
import { median } from './measure.js';

export interface Figure {
  what: string;
  value: string;
  target?: { text: string; isMet: boolean };
}

/** Prints a benchmark's figures, each against its target. A miss is a finding, not a failure. */
export function report(title: string, figures: Figure[]): void {
  const width = Math.max(...figures.map(({ what }) => what.length));
  console.log(`\n${title} (load average ${load()})`);
  for (const { what, value, target } of figures) {
    const verdict = target ? `  [${target.isMet ? 'met' : 'MISSED'}: ${target.text}]` : '';
    console.log(`  ${what.padEnd(width)}  ${value}${verdict}`);
  }
}

export function progress(message: string): void {
  console.error(`${new Date().toISOString().slice(11, 19)} ${message} (load ${load()})`);
}

export function seconds(millis: number): string {
  return `${(millis / 1000).toFixed(millis < 10_000 ? 2 : 1)} s`;
}

export function bytes(amount: number): string {
  return amount < 1e6 ? `${Math.round(amount / 1e3)} KB` : `${(amount / 1e6).toFixed(1)} MB`;
}

function load(): string {
  return (loadavg()[0] ?? 0).toFixed(1);
}

/** The median, and the range. */
export function spread(times: Millis[]): string {
  return `${seconds(median(times))} (${seconds(Math.min(...times))} to ${seconds(Math.max(...times))})`;
}
