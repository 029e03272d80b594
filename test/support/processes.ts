import { execFileSync } from 'node:child_process';

export interface LiveProcess {
  pid: number;
  parent: number;
  group: number;
}

/** Every process on this host, but for those that have died and only wait to be reaped. */
export function liveProcesses(): LiveProcess[] {
  const table = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,pgid=,stat='], { encoding: 'utf8' });
  return table
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , , state]) => !state.startsWith('Z'))
    .map(([pid, parent, group]) => ({ pid: Number(pid), parent: Number(parent), group: Number(group) }));
}
