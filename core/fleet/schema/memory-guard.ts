// The memory guard's settings.

import { DEFAULT_AVAILABLE_BELOW } from '../../memory/threshold.js';
import { parseQuantity } from '../../objects/quantity.js';
import { labelSelector } from '../../selection.js';
import { quote } from '../problems.js';
import { flag, integer, period, refuse, scalar, section } from './values.js';

const isPercentage = (amount: string) => amount.endsWith('%');
const sizeOf = (amount: string) => (isPercentage(amount) ? Number(amount.slice(0, -1)) : (parseQuantity(amount) ?? 0));

const memory = scalar((given) => {
  const amount = given.replace(/(?<=\d) /, '');
  // Less than a megabyte is a slip: to Kubernetes, 500m is half a byte.
  const fits = isPercentage(amount) ? sizeOf(amount) > 0 && sizeOf(amount) < 100 : sizeOf(amount) >= 1e6;
  return fits ? amount : refuse(`${quote(given)} is not an amount of memory. Write it as 500Mi, 2Gi or 10%.`);
});

function liftsHigher({ availableBelow, liftAbove }: { availableBelow: string; liftAbove?: string }): boolean {
  if (liftAbove === undefined) return true;
  return isPercentage(liftAbove) === isPercentage(availableBelow) && sizeOf(liftAbove) > sizeOf(availableBelow);
}

export const memoryGuard = section({
  interval: period.prefault('30s').describe('How often memory is read.'),
  selector: labelSelector.prefault('kubernetes.io/os=windows').describe('A label selector for the nodes to guard.'),
  availableBelow: memory
    .prefault(DEFAULT_AVAILABLE_BELOW)
    .describe('Act when less memory is available: a quantity or a percentage.'),
  liftAbove: memory.optional().describe('Stand down when more is available. By default, 1.5 times availableBelow.'),
  samples: integer(1).default(3).describe('How many readings in a row must agree.'),
  maxEvictionsPerHour: integer(0).default(6).describe('The most pods that the guard evicts in an hour.'),
  observeOnly: flag.default(false).describe('Whether to report without acting.'),
}).refine(liftsHigher, {
  path: ['liftAbove'],
  error: 'it must be higher than availableBelow, and both must be percentages or both quantities.',
});
