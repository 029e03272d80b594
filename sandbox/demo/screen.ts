// What the demo needs of the CLI that shows it.
import type { Wait } from '../../core/run/request.js';
import type { TrafficCounts } from '../traffic.js';

/** The part of a run's status that scenarios react to. */
export interface RunView {
  id: string;
  state: string;
  approvals: { stage: string; at: string; by: { name: string } }[];
  stages: { name: string; state: string; wait?: Wait; clusters: { name: string; wait?: Wait }[] }[];
}

export interface Screen {
  heading(text: string): void;
  /** The demo's own words. */
  say(text: string): void;
  table(rows: string[][]): void;
  command(line: string): void;
  output(text: string): void;
  /** Shows a run, and yields each reading of it, up to and including the last. */
  follow(address: string, run: string, traffic: () => TrafficCounts): AsyncIterable<RunView>;
}
