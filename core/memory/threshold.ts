import type { MemoryGuard } from '../fleet/model.js';
import { parseQuantity } from '../objects/quantity.js';
import type { Gauge, Reading, Signal, Use } from './summary.js';

/** A signal that is below its threshold, in bytes. */
export interface Shortage {
  signal: Signal;
  available: number;
  threshold: number;
}

export const DEFAULT_AVAILABLE_BELOW = '10%';

const SIGNALS: Signal[] = ['physical', 'commit'];
const LIFT_FACTOR = 1.5;
const MEBIBYTE = 1024 ** 2;
const GIBIBYTE = 1024 ** 3;

/** Where the node would be short, with these pods added to it. */
export function shortageOf(reading: Reading, availableBelow: string, added: Use[] = []): Shortage | undefined {
  for (const signal of SIGNALS) {
    const gauge = reading[signal];
    if (!gauge) continue;
    const available = gauge.available - totalOf(added, signal);
    const threshold = bytesOf(availableBelow, gauge);
    if (available < threshold) return { signal, available, threshold };
  }
  return undefined;
}

/** Whether every signal is known to be above the higher threshold. */
export function hasRecovered(reading: Reading, { availableBelow, liftAbove }: MemoryGuard): boolean {
  const isAbove = (gauge: Gauge) =>
    gauge.available > (liftAbove ? bytesOf(liftAbove, gauge) : LIFT_FACTOR * bytesOf(availableBelow, gauge));
  return !reading.lacksCommit && isAbove(reading.physical) && (!reading.commit || isAbove(reading.commit));
}

export function totalOf(uses: Use[], signal: Signal): number {
  return uses.reduce((sum, use) => sum + use[signal], 0);
}

/** `512Mi of physical memory available, below 1.6Gi`. */
export function describeShortage({ signal, available, threshold }: Shortage): string {
  const what = signal === 'physical' ? 'physical memory' : 'commit';
  return `${formatBytes(Math.max(0, available))} of ${what} available, below ${formatBytes(threshold)}`;
}

export function formatBytes(bytes: number): string {
  return bytes < GIBIBYTE ? `${Math.round(bytes / MEBIBYTE)}Mi` : `${Number((bytes / GIBIBYTE).toFixed(1))}Gi`;
}

function bytesOf(amount: string, { capacity }: Gauge): number {
  return amount.endsWith('%') ? (capacity * Number(amount.slice(0, -1))) / 100 : (parseQuantity(amount) ?? 0);
}
