// A hook on the node itself. Its pod belongs to the cluster and not to the worker, so it outlives a worker's death, and
// the next attempt finds it by its name. It stays until the restore, as the proof that the hook has run.

import { formatDuration, MINUTE, SECOND } from '../../core/duration.js';
import { PermanentError } from '../../core/errors.js';
import type { Configured } from '../../core/fleet/configured.js';
import type { Fleet, Hook, Policy } from '../../core/fleet/model.js';
import type { Node } from '../../core/objects/kinds.js';
import { bootIdOf, isDeleting, isReady, isWindows } from '../../core/objects/nodes.js';
import { errandOf, isFinished, nameOf } from '../../core/objects/pods.js';
import type { Obstacle } from '../../core/reason.js';
import { nodeHooksOf } from '../../core/rights.js';
import type { NodeJob } from '../../core/run/node.js';
import { listSome, plainText } from '../../core/text.js';
import type { KubeApi } from '../../kubernetes/api/client.js';
import { hasCode } from '../../kubernetes/api/errors.js';
import type { Kube } from '../../kubernetes/kube.js';
import {
  BOOT_ID_FILE,
  FORBIDDING,
  MESSAGE_FILE,
  type NodePod,
  type NodePodSpec,
  nodePodName,
  ON_THE_NODE,
  podsIn,
  rehearse,
  removeNodePod,
  whyNotStarted,
} from '../../kubernetes/node-pod.js';
import { listPodsOn } from '../../kubernetes/view.js';
import { fillCommand } from '../../providers/command/run.js';
import { obstacleOn } from '../../providers/failures.js';
import { nodePodsOf } from '../../providers/registry.js';
import { type HookSubject, labelOf } from '../checks/hook.js';
import { describeOutput, tidyOutput } from '../checks/output.js';
import { type Step, TimedOutError, waitFor } from '../step.js';
import { describeRefusal } from './refusal.js';

export type NodeHook = Extract<Hook, { type: 'node' }>;

/** From SIGTERM to SIGKILL. */
const GRACE = 30 * SECOND;
/** How long past that a kubelet may take to say that the pod has ended. */
const KUBELET_LAG = MINUTE;

/** What the script says in place of output when it has not run the command. */
const NOT_RUN = {
  'slipway: rebooted': 'was cut short, as the machine rebooted. Look at the node, then retry.',
  'slipway: cannot enter': 'could not enter the node. The image needs nsenter, and the node /usr/bin/env.',
};

/** Takes the boot ID, the file that holds the current one, where the output goes, and the command. */
const SCRIPT = [
  `give_up() { printf 'slipway: %s' "$1" > ${MESSAGE_FILE}; exit 1; }`,
  // A kubelet may start the pod again after a boot, whatever its restart policy.
  'read -r current < "$2" && [ "$current" = "$1" ] || give_up rebooted',
  `${ON_THE_NODE} > /dev/null || give_up 'cannot enter'`,
  'output=$3',
  'shift 3',
  `exec ${ON_THE_NODE} "$@" > "$output" 2>&1`,
].join('\n');

/** Returns its output, if that is to be kept. Throws `PermanentError` on any failure. */
export async function runNodeHook(
  link: Kube & Configured,
  step: Step,
  { job, node }: { job: NodeJob; node: Node },
  { name, hook, subject }: { name: string; hook: NodeHook; subject: HookSubject },
): Promise<string | undefined> {
  const fail = (why: string) => new PermanentError(`${labelOf(name, subject)} ${why}`);
  const command = fillCommand(hook.command, { ...subject });
  if (!Array.isArray(command)) throw fail(`${command.why}.`);
  const spec = {
    ...hookPod(job.node, bootIdOf(node) ?? '', { ...hook, command }),
    ...nodePodsOf(link.settings),
    key: `${job.owner.id} ${subject.phase} ${name}`,
  };

  const pod = await followHook(link.api, step, { node, spec, fail });
  const { reason, phase, containerStatuses } = pod.status ?? {};
  const ended = containerStatuses?.[0]?.state?.terminated;
  if (phase === 'Succeeded') return hook.keepOutput ? tidyOutput(ended?.message) : undefined;

  const notRun = Object.entries(NOT_RUN).find(([said]) => said === ended?.message);
  if (notRun) throw fail(notRun[1]);
  const output = describeOutput(`hooks.${name}`, hook, ended?.message);
  if (reason === 'DeadlineExceeded') {
    throw fail(`did not finish within ${formatDuration(hook.timeout)}, and was stopped. ${output}`);
  }
  if (reason || ended?.reason !== 'Error') {
    throw fail(`failed with its pod (${plainText(reason ?? ended?.reason ?? 'no reason given')}). ${output}`);
  }
  const hint = { 126: ' (not executable)', 127: ' (program not found on the node)' }[ended.exitCode] ?? '';
  throw fail(`exited with code ${ended.exitCode}${hint}. ${output}`);
}

/** Known before the node is drained for nothing. */
export function hookObstacle(fleet: Fleet, policy: Policy, node: Node): Obstacle | undefined {
  const [hook] = policy.action !== 'hold' && isWindows(node) ? nodeHooksOf(fleet, policy) : [];
  if (hook === undefined) return undefined;
  const remedy = 'Leave Windows nodes out of the selection, or use a hook of another type.';
  return obstacleOn(node, 'not-linux', `runs Windows, and hook ${hook} runs only on Linux nodes.`, remedy);
}

/** It has no limits, as an upgrade that is killed for its memory leaves the machine half patched. */
export function hookPod(
  node: string,
  bootId: string,
  { command, timeout, keepOutput }: Omit<NodeHook, 'type'>,
): Omit<NodePodSpec, 'key' | 'image' | 'namespace'> {
  return {
    errand: 'hook',
    node,
    access: 'machine',
    script: SCRIPT,
    args: [bootId, BOOT_ID_FILE, keepOutput ? MESSAGE_FILE : '/dev/null', ...command],
    deadlineSeconds: Math.ceil(timeout / SECOND),
    graceSeconds: GRACE / SECOND,
  };
}

/** Starts the pod unless an earlier attempt has, and returns it once it has ended. A cancellation leaves it running. */
async function followHook(
  cluster: KubeApi,
  step: Step,
  { node, spec, fail }: { node: Node; spec: NodePodSpec; fail(why: string): Error },
): Promise<NodePod> {
  const api = cluster.until(step.signal);
  const shown = `${spec.namespace}/${nodePodName(spec)}`;
  const path = `${podsIn(spec.namespace)}/${nodePodName(spec)}`;
  const refuse = (error: unknown): never => {
    throw hasCode(error, ...FORBIDDING) ? fail(`could not be started: ${describeRefusal(error, spec)}`) : error;
  };
  const allowed = spec.deadlineSeconds * SECOND + GRACE + KUBELET_LAG;
  let deadline = Date.now() + allowed;
  let pod: NodePod | undefined;

  const start = async () => {
    if (!isReady(node)) throw fail('could not be started, as the node is not Ready. Mend the machine first.');
    const { pod: manifest } = await rehearse(api, spec).catch(refuse);
    deadline = Date.now() + allowed;
    // Not cancellable, or it might land after the restore has looked.
    pod = await cluster.create<NodePod>(podsIn(spec.namespace), manifest).catch(refuse);
  };
  const look = async () => {
    const found = await api.find<NodePod>(path).catch(refuse);
    if (pod && !found) throw fail(`was cut short, as its pod ${shown} was deleted. Look at the node, then retry.`);
    pod = found;
    if (!found) {
      const earlier = (await hookPodsOn(api, spec.node)).filter((other) => !isFinished(other));
      if (earlier.length > 0) return `an earlier hook to end (${listSome(earlier.map(nameOf))})`;
      await start();
    }
    const obstacle = whyNotStarted(found?.status, spec.image, 'nodePods.image');
    if (found && obstacle) {
      // The kubelet would go on trying, and might run the hook after we have said that it failed.
      await removeNodePod(cluster, found);
      throw fail(`could not be started: its pod ${obstacle}`);
    }
    return found && isFinished(found) ? undefined : `the hook's pod ${shown}`;
  };

  await waitFor(
    step,
    { deadline: () => deadline, next: 'Nothing; it ends at its time-out at the latest.' },
    look,
  ).catch(async (error) => {
    if (!(error instanceof TimedOutError)) throw error;
    await cluster.delete(path);
    throw fail(`is unconfirmed: the wait for ${error.pending} has run out. Look at the machine's console.`);
  });
  return pod as NodePod;
}

/** Before a node returns to service: stops a hook that still runs on it, and removes the pods of all. */
export async function endNodeHooks(api: KubeApi, step: Step, node: string): Promise<void> {
  // A kubelet that is down confirms nothing.
  const patience = Date.now() + GRACE + KUBELET_LAG / 4;
  const options = { deadline: patience + KUBELET_LAG, next: 'Check the API server.' };
  let pods = await hookPodsOn(api, node);
  if (pods.length === 0) return;
  await waitFor(step, options, async () => {
    for (const pod of pods) {
      if (isFinished(pod) || Date.now() > patience) await removeNodePod(api, pod);
      else if (!isDeleting(pod)) await api.delete(`${podsIn(pod.metadata.namespace ?? '')}/${pod.metadata.name}`);
    }
    pods = (await hookPodsOn(api, node)).filter((pod) => !isFinished(pod) || !isDeleting(pod));
    return pods.length > 0 ? `a hook to stop (${listSome(pods.map(nameOf))})` : undefined;
  });
}

async function hookPodsOn(api: KubeApi, node: string) {
  return (await listPodsOn(api, node)).filter((pod) => errandOf(pod) === 'hook');
}
