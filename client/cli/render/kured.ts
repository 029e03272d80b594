import { count } from '../../../core/text.js';
import type { FromKured } from '../../from-kured.js';
import { table } from '../output.js';

const DIFFERENCES = [
  'A node starts only if it can finish within the window.',
  'A pod that no controller would recreate blocks its node, unless policy.drain.allowUnmanagedPods is set.',
  'A node that fails halts its run. Alerts that stay active pause it until slipway resume.',
];

/** `path` is absent where the file was printed. */
export function renderFromKured({ clusters }: FromKured, path: string | undefined, withFile: string): string[] {
  const rows = clusters.map(({ name, kured, isScheduled, context }) => [
    name,
    kured ?? 'none',
    isScheduled ? 'yes' : 'no',
    context,
  ]);
  const unmatched = clusters.flatMap(({ name, unmatched }) =>
    unmatched.map(({ setting, why }) => [name, setting, why]),
  );
  return [
    ...(path === undefined ? [] : [`Wrote ${path}, with ${count(clusters.length, 'cluster')}.`, '']),
    ...table([['CLUSTER', 'KURED', 'SCHEDULE', 'CONTEXT'], ...rows], '  '),
    '',
    ...(unmatched.length > 0
      ? ['These settings have no equal:', ...table(unmatched, '  ')]
      : ['Every setting has its equal.']),
    '',
    'Slipway is stricter than kured:',
    ...DIFFERENCES.map((line) => `  ${line}`),
    '',
    'No cluster was changed. To retire kured:',
    `  1. Check the file, with slipway doctor${withFile} and slipway plan --reboot-required${withFile}.`,
    '  2. When kured has no node cordoned, remove it, and also from whatever would deploy it again:',
    ...clusters.flatMap(({ retire }) => (retire ? `       ${retire}` : [])),
    `  3. Keep slipway worker${withFile} running, and start the schedules with slipway schedule apply${withFile}.`,
  ];
}
