// What Slipway's probe and hook pods do on a real node. No command is ever run here.
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND, timestamp } from '../core/duration.js';
import type { Pod } from '../core/objects/kinds.js';
import { errandOf } from '../core/objects/pods.js';
import { FOLDER_MOUNT, MESSAGE_FILE, podsIn } from '../kubernetes/node-pod.js';
import type { SandboxCluster } from './cluster.js';
import type { Machine } from './machine.js';

export interface Exit {
  code: number;
  output?: string;
}

/** What is on the machines. By default, no file and no program. */
export interface Hosts {
  hasFile?(path: string, machine: Machine): boolean | Promise<boolean>;
  run?(command: string[], machine: Machine): Exit | Promise<Exit>;
}

interface Details {
  activeDeadlineSeconds: number;
  volumes?: { hostPath: { path: string } }[];
  containers: [{ name: string; image: string; args: string[] }];
}

/** A hook's own command follows the boot ID, that ID's file, and the place for its output. */
const HOOK_PREAMBLE = 3;
const MESSAGE_BYTES = 4096;

/** Answers each probe and runs each hook when its pod starts. Returns the way to stop. */
export function simulateNodePods({ api, machines }: SandboxCluster, hosts: Hosts): () => void {
  return machines.onPodStarted(async (pod, machine) => {
    if (errandOf(pod) !== 'probe' && errandOf(pod) !== 'hook') return;
    const { activeDeadlineSeconds, containers } = pod.spec as unknown as Details;
    const deadline = sleep(activeDeadlineSeconds * SECOND, undefined, { ref: false });
    const exit = await Promise.race([act(pod, machine, hosts), deadline]);
    const { code = 143, output = '' } = exit ?? {};
    const message = Buffer.from(output).subarray(-MESSAGE_BYTES).toString();
    const terminated = { exitCode: code, reason: code ? 'Error' : 'Completed', message, finishedAt: timestamp() };
    const [{ name, image }] = containers;
    const status = {
      phase: code ? 'Failed' : 'Succeeded',
      reason: exit ? undefined : 'DeadlineExceeded',
      conditions: [{ type: 'Ready', status: 'False' }],
      containerStatuses: [{ name, image, ready: false, restartCount: 0, state: { terminated } }],
    };
    const { namespace = '', uid } = pod.metadata;
    // The pod may have been deleted meanwhile.
    await api.patch(`${podsIn(namespace)}/${pod.metadata.name}/status`, { metadata: { uid }, status }).catch(() => {});
  });
}

async function act(pod: Pod, machine: Machine, { hasFile, run = (): Exit => ({ code: 127 }) }: Hosts): Promise<Exit> {
  const { volumes, containers } = pod.spec as unknown as Details;
  const args = containers[0].args.map((argument) => argument.replaceAll('$$', '$'));
  if (errandOf(pod) === 'hook') {
    const { code, output } = await run(args.slice(HOOK_PREAMBLE), machine);
    return { code, output: args[HOOK_PREAMBLE - 1] === MESSAGE_FILE ? output : undefined };
  }
  const folder = volumes?.[0]?.hostPath.path.replace(/\/$/, '');
  if (folder === undefined) return { code: 0, output: `${(await run(args, machine)).code}\n` };
  const exists = await hasFile?.(folder + args[0]?.slice(FOLDER_MOUNT.length), machine);
  return { code: 0, output: exists ? '0\n' : '1\n' };
}
