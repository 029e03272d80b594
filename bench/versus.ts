// The PDB-bound rollout by this checkout and by another, such as the last release's, in turns on one sandbox.

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Millis } from '../core/duration.js';
import { type Breakdown, describeMean, timedRollout } from './support/breakdown.js';
import { median, setting } from './support/measure.js';
import { CLI } from './support/programs.js';
import { type Figure, report, spread } from './support/report.js';
import { scoped } from './support/scope.js';
import { AT_ONCE, onFreshScene, PDB_TIMINGS, startSandbox } from './support/shop.js';
import { fleetFolder, startWorker } from './support/slipway.js';

interface Round {
  time: Millis;
  requests: number;
  breakdown: Breakdown;
}

/** The scheduler's choices move one round's time by a tenth, which is more than is to be told apart. */
const ROUNDS = setting('BENCH_ROUNDS', 15);

export function run(): Promise<void> {
  const other = resolve(process.env.BENCH_VERSUS ?? '', 'dist/client/cli/main.js');
  if (other === CLI || !existsSync(other)) throw new Error('Set BENCH_VERSUS to another checkout, and build that.');

  return scoped(async (defer) => {
    const cluster = await startSandbox(defer, PDB_TIMINGS);
    async function enter(cli: string) {
      const fleet = { ...(await fleetFolder(defer, cluster, { atOnce: AT_ONCE })), cli };
      const around = await startWorker(defer, fleet, { tuned: false });
      const rounds: Round[] = [];
      const play = async () => {
        const { time, result } = await onFreshScene(cluster, async () => {
          const before = cluster.usage().requests;
          const breakdown = await timedRollout(around);
          return { breakdown, requests: cluster.usage().requests - before };
        });
        rounds.push({ time, ...result });
      };
      return { rounds, play };
    }

    const [theirs, ours] = [await enter(other), await enter(CLI)];
    for (let round = 0; round < ROUNDS; round++) {
      for (const { play } of round % 2 === 0 ? [theirs, ours] : [ours, theirs]) await play();
    }
    const ratio = median(timesOf(ours.rounds)) / median(timesOf(theirs.rounds));
    report(`PDB-bound scene against another checkout, median of ${ROUNDS}`, [
      ...figuresOf('the other', theirs.rounds),
      ...figuresOf('this one', ours.rounds),
      { what: 'times as long', value: ratio.toFixed(3), target: { text: 'at most 1.05', isMet: ratio <= 1.05 } },
    ]);
  });
}

function timesOf(rounds: Round[]): Millis[] {
  return rounds.map(({ time }) => time);
}

function figuresOf(what: string, rounds: Round[]): Figure[] {
  return [
    { what, value: `${spread(timesOf(rounds))}, ${median(rounds.map(({ requests }) => requests))} requests` },
    { what: 'mean ms, start to exit', value: describeMean(rounds.map(({ breakdown }) => breakdown)) },
  ];
}
