// How long the CLI takes to start, against Node doing nothing.
import { execa } from 'execa';
import { median, timed } from './support/measure.js';
import { CLI } from './support/programs.js';
import { report } from './support/report.js';

const PAIRS = 31;

export async function run(): Promise<void> {
  const timeOf = async (...args: string[]) => (await timed(() => execa(process.execPath, args))).time;
  const bare: number[] = [];
  const help: number[] = [];
  // In turns, so that a change in the machine's load meets both.
  for (let pair = 0; pair < PAIRS; pair++) {
    bare.push(await timeOf('-e', '0'));
    help.push(await timeOf(CLI, '--help'));
  }
  const ratio = median(help) / median(bare);
  report(`Start-up, median of ${PAIRS}`, [
    { what: 'node -e 0', value: `${Math.round(median(bare))} ms` },
    { what: 'slipway --help', value: `${Math.round(median(help))} ms` },
    { what: 'ratio', value: ratio.toFixed(2), target: { text: 'at most 3', isMet: ratio <= 3 } },
  ]);
}
