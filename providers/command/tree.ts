import { readdir, readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../core/duration.js';

const GRACE = 2 * SECOND;

interface Process {
  pid: number;
  parent: number;
  group: number;
  session: number;
}

/** Ends a process that leads its own session, and all that it started: politely first, and then by force. */
export async function endTree(leader: number): Promise<void> {
  const groups = await groupsUnder(leader);
  let living = groups.filter((group) => signalGroup(group, 'SIGTERM'));
  for (let waited = 0; living.length > 0 && waited < GRACE; waited += 50) {
    await sleep(50);
    living = living.filter((group) => signalGroup(group, 0));
  }
  for (const group of living) signalGroup(group, 'SIGKILL');
}

function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

/** Programs such as `timeout` and `setsid` leave the leader's group. Where there is no /proc, they are missed. */
async function groupsUnder(leader: number): Promise<number[]> {
  const all = await listProcesses();
  const tree = new Set(all.filter(({ session }) => session === leader));
  for (const member of tree) {
    for (const child of all.filter(({ parent }) => parent === member.pid)) tree.add(child);
  }
  return [...new Set([leader, ...[...tree].map(({ group }) => group)])];
}

async function listProcesses(): Promise<Process[]> {
  const processes: Process[] = [];
  const entries = await readdir('/proc').catch(() => []);
  for (const pid of entries.map(Number).filter(Number.isInteger)) {
    const stat = await readFile(`/proc/${pid}/stat`, 'utf8').catch(() => '');
    // The program's name comes first, in brackets, and may hold anything.
    const [, parent, group, session] = stat
      .slice(stat.lastIndexOf(')') + 2)
      .split(' ', 4)
      .map(Number);
    if (parent && group && session) processes.push({ pid, parent, group, session });
  }
  return processes;
}
