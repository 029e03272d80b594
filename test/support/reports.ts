// Reports of any size, with no servers behind them.
import { DAY, HOUR, MINUTE, SECOND, timestamp } from '../../core/duration.js';
import { type FleetReport, tally } from '../../core/report/nodes.js';

export const [OLD_KERNEL, NEW_KERNEL] = ['6.8.0-50-generic', '6.8.0-52-generic'];
const START = Date.parse('2027-03-05T09:00Z');
const RUN = 'acme/rollout-20270305-090000-1a2b';
const STEPS = { check: 2, taint: 1, 'wait-for-drain': 45, evict: 40, 'before-reboot': 90, verify: 130, restore: 30 };

const nameOf = (index: number) => `ip-10-0-${Math.floor(index / 200)}-${index % 200}.eu-west-1.compute.internal`;

/** `text` goes wherever a user or a node can put words. */
export function fleetReport(size: number, text: string): FleetReport {
  const at = timestamp(START);
  const last = { run: RUN, action: 'reboot', outcome: 'done', startedAt: at, finishedAt: at, reason: text };
  const nodes = Array.from({ length: size }, (_, index) => ({
    ...{ cluster: index < size / 4 ? 'dev' : 'prod', name: nameOf(index), createdAt: at, ready: true },
    ...{ kernel: NEW_KERNEL, osImage: 'Ubuntu 24.04.1 LTS', due: false, rebootedAt: at },
    last: { ...last, requestedBy: 'ops@bastion', message: null },
    ...(index % 10 === 5 && { kernel: OLD_KERNEL, due: true, last: null, rebootedAt: null }),
    ...(index === 7 && { kernel: text, osImage: text, due: null, why: text }),
  }));
  const clusters = ['dev', 'prod'].map((name) => ({ name, ...tally(nodes.filter(({ cluster }) => cluster === name)) }));
  const selection = { kernelOlderThan: '6.8.0-52' };
  return { fleet: 'acme', at, selection, isClear: false, counts: tally(nodes), clusters, nodes };
}

/** DEV, a day's soak, an approval, a closed window, then PROD. */
export function runReport(size: number, text: string) {
  const by = { name: text, authenticated: false };
  let now = START;
  const wait = (length: number, about: object) => {
    now += length;
    return { ...about, startedAt: timestamp(now - length), finishedAt: timestamp(now) };
  };
  const turns = (cluster: string, from: number, to: number) =>
    Array.from({ length: to - from }, (_, index) => {
      const startedAt = timestamp(now);
      const steps = Object.entries(STEPS).map(([name, seconds]) => wait(seconds * SECOND, { name }));
      return {
        ...{ cluster, node: nameOf(from + index), mode: 'reboot', outcome: 'done', message: 'Evicted 12 pods.' },
        ...{ startedAt, finishedAt: timestamp(now), steps, requestedBy: by, reason: text, approvals: [] },
        ...{ before: { kernel: OLD_KERNEL }, after: { kernel: NEW_KERNEL }, warnings: index === 0 ? [text] : [] },
      };
    });
  const nodes = turns('dev', 0, size / 4);
  const waits = [
    wait(DAY, { kind: 'soak', stage: 'dev', on: 'the soak of stage dev' }),
    wait(40 * MINUTE, { kind: 'approval', stage: 'prod', on: 'approval of stage prod' }),
  ];
  const approvals = [{ stage: 'prod', by, at: timestamp(now), reason: text }];
  waits.push(wait(9 * HOUR, { kind: 'calendar', cluster: 'prod', on: 'the next window' }));
  nodes.push(...turns('prod', size / 4, size));
  return {
    ...{ id: RUN, state: 'done', counts: { done: size, skipped: 1 }, nodes, waits, approvals, orders: [] },
    ...{ startedAt: timestamp(START), finishedAt: timestamp(now), at: timestamp(now) },
    request: {
      kind: 'rollout',
      selection: { kernelOlderThan: '6.8.0-52' },
      overrides: [],
      reason: text,
      requestedBy: by,
    },
    stages: ['dev', 'prod'].map((name) => ({ name, state: 'done', clusters: [name] })),
    untouched: [{ cluster: 'prod', name: 'windows-1', why: text }],
  };
}
