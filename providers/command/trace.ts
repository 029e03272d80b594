// Names a process so that a later worker on the same Linux machine can tell whether it still runs.
import { readFile, readlink } from 'node:fs/promises';

export interface Trace {
  /** The boot and the namespace in which `pid` has its meaning. */
  host: string;
  pid: number;
  /** Tells it from a later process with the same ID. */
  started: string;
}

export async function traceOf(pid: number): Promise<Trace | undefined> {
  const [host, started] = await Promise.all([thisHost(), startOf(pid)]);
  return host && started ? { host, pid, started } : undefined;
}

/** Nothing, if that cannot be told from here. */
export async function isStillRunning(trace: Trace | undefined): Promise<boolean | undefined> {
  if (!trace || trace.host !== (await thisHost())) return undefined;
  return (await startOf(trace.pid)) === trace.started;
}

function thisHost(): Promise<string | undefined> {
  return Promise.all([readFile('/proc/sys/kernel/random/boot_id', 'utf8'), readlink('/proc/self/ns/pid')]).then(
    ([boot, namespace]) => `${boot.trim()} ${namespace}`,
    () => undefined,
  );
}

async function startOf(pid: number): Promise<string | undefined> {
  const stat = await readFile(`/proc/${pid}/stat`, 'utf8').catch(() => '');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields[0] === 'Z' ? undefined : fields[19];
}
