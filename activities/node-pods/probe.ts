// Asks a node whether it needs a reboot, through a pod that lives for a few seconds.

import { randomUUID } from 'node:crypto';
import { formatDuration, MINUTE, SECOND } from '../../core/duration.js';
import { messageOf, PermanentError } from '../../core/errors.js';
import type { Configured } from '../../core/fleet/configured.js';
import { DEFAULT_SENTINEL, type NodePods, type Sentinel } from '../../core/fleet/schema/node-pods.js';
import type { Node } from '../../core/objects/kinds.js';
import { isReady, isWindows } from '../../core/objects/nodes.js';
import { isFinished, nameOf } from '../../core/objects/pods.js';
import type { Verdict } from '../../core/selection.js';
import { CANNOT_ENTER, readAnswer, splitAtFolder } from '../../core/sentinel.js';
import { plainText } from '../../core/text.js';
import type { KubeApi } from '../../kubernetes/api/client.js';
import { hasCode } from '../../kubernetes/api/errors.js';
import type { Kube } from '../../kubernetes/kube.js';
import {
  FOLDER_MOUNT,
  FORBIDDING,
  MESSAGE_FILE,
  type NodePod,
  type NodePodSpec,
  nodePod,
  nodePodName,
  ON_THE_NODE,
  podsIn,
  removeNodePod,
  selectorFor,
  whyNotStarted,
} from '../../kubernetes/node-pod.js';
import { nodePodsOf } from '../../providers/registry.js';
import { insist, type Step, TimedOutError, waitFor } from '../step.js';
import { describeRefusal } from './refusal.js';

/** Time to pull the image, too. */
const PROBE_TIMEOUT = 2 * MINUTE;
/** A probe's own process reads its answer well within this. */
const ABANDONED_AFTER = 5 * SECOND;
const ATTEMPTS = 3;

// The answer is written down, since an exit code could as well be that of an image that cannot run here.
// Unlike `test`, `ls` tells a file that is absent from one that it may not see.
const FILE_SCRIPT = [
  'said=$(LC_ALL=C ls -d "$1" 2>&1) && code=0 || case $said in *"No such file"*) code=1 ;; *) code=2 ;; esac',
  `echo "$code" > ${MESSAGE_FILE}`,
].join('\n');
const COMMAND_SCRIPT = [
  `if ${ON_THE_NODE} > /dev/null; then ${ON_THE_NODE} "$@" > /dev/null 2>&1; code=$?; else code=${CANNOT_ENTER}; fi`,
  `echo "$code" > ${MESSAGE_FILE}`,
].join('\n');

/** This process's own probes, by their pods' names. */
const inFlight = new Map<string, { remove(): Promise<void>; created: Promise<unknown> }>();
let isLeaving = false;

/** Its messages name no node, so that nodes with one cause are listed together. */
export async function probe(link: Kube & Configured, step: Step, node: Node): Promise<Verdict> {
  if (isWindows(node)) return { why: 'It runs Windows, and only Linux nodes can be probed.' };
  if (!isReady(node)) return { why: 'It is not Ready, so it would run no probe.' };
  const sentinel = link.settings.policy.reboot.required ?? DEFAULT_SENTINEL;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const code = await ask(link.api, step, probePod(nameOf(node), sentinel, nodePodsOf(link.settings)));
    if (code !== undefined) return readAnswer(sentinel, code);
  }
  return { why: 'Something deletes its probe pods before they answer.' };
}

export function probePod(node: string, sentinel: Sentinel, settings: NodePods): NodePodSpec {
  const pod = {
    ...settings,
    errand: 'probe',
    node,
    key: randomUUID(),
    deadlineSeconds: PROBE_TIMEOUT / SECOND,
  } as const;
  // It asks for no room, so that a full node admits it and no workload makes way for it.
  const requests = { cpu: '0', memory: '0' };
  if ('command' in sentinel) {
    const resources = { requests, limits: { cpu: '1', memory: '1Gi' } };
    return { ...pod, resources, access: 'machine', script: COMMAND_SCRIPT, args: sentinel.command };
  }
  const { folder, rest } = splitAtFolder(sentinel.file);
  const resources = { requests, limits: { cpu: '500m', memory: '64Mi' } };
  return { ...pod, resources, access: { folder }, script: FILE_SCRIPT, args: [FOLDER_MOUNT + rest] };
}

/** Removes the probes that a killed process left. One that is taken too early is only asked again. */
export async function removeAbandonedProbes(link: Kube & Configured): Promise<void> {
  const pods = podsIn(nodePodsOf(link.settings).namespace);
  for (const pod of await link.api.list<NodePod>(pods, { labelSelector: selectorFor('probe') })) {
    const { name, creationTimestamp } = pod.metadata;
    const { finishedAt = creationTimestamp } = pod.status?.containerStatuses?.[0]?.state?.terminated ?? {};
    const end = Date.parse(finishedAt) + (isFinished(pod) ? 0 : PROBE_TIMEOUT);
    if (!inFlight.has(name) && link.clock.now() > end + ABANDONED_AFTER) await removeNodePod(link.api, pod);
  }
}

/** For a process that is about to end. It makes no probe after this. */
export async function withdrawProbes(): Promise<void> {
  isLeaving = true;
  await Promise.allSettled([...inFlight.values()].map(({ created, remove }) => created.then(remove, remove)));
}

/** Returns the probe's code, or nothing if its pod was deleted first. */
async function ask(api: KubeApi, step: Step, spec: NodePodSpec): Promise<number | undefined> {
  step.signal.throwIfAborted();
  if (isLeaving) return new Promise(() => {});
  const name = nodePodName(spec);
  const path = `${podsIn(spec.namespace)}/${name}`;
  // The creation cannot be cancelled, or it might land after the removal.
  const created = api.create(podsIn(spec.namespace), nodePod(spec));
  const entry = { created, remove: () => api.delete(path, { gracePeriodSeconds: 0 }) };
  inFlight.set(name, entry);
  let mayExist = true;
  try {
    await created.catch((error) => {
      mayExist = !hasCode(error, ...FORBIDDING);
      const cause = mayExist ? messageOf(error) : describeRefusal(error, spec);
      throw new PermanentError(`Its probe pod could not be created: ${cause}`);
    });
    return await awaitAnswer(api.until(step.signal), step, path, spec);
  } finally {
    if (mayExist) await insist(step, entry.remove).finally(() => inFlight.delete(name));
    else inFlight.delete(name);
  }
}

async function awaitAnswer(api: KubeApi, step: Step, path: string, spec: NodePodSpec): Promise<number | undefined> {
  let pod: NodePod | undefined;
  const options = { deadline: Date.now() + PROBE_TIMEOUT, next: "Look at the probe pod's events." };
  await waitFor(step, options, async () => {
    pod = await api.find<NodePod>(path);
    const obstacle = whyNotStarted(pod?.status, spec.image, 'nodePods.image');
    if (obstacle) throw new PermanentError(`Its probe pod ${obstacle}`);
    return pod && !isFinished(pod) ? `the probe of ${spec.node}` : undefined;
  }).catch((error) => {
    throw error instanceof TimedOutError ? silence(spec) : error;
  });
  if (!pod) return undefined;
  const ended = pod.status?.containerStatuses?.[0]?.state?.terminated;
  if (/^\d+\s*$/.test(ended?.message ?? '')) return Number(ended?.message);
  if (pod.status?.reason === 'DeadlineExceeded') throw silence(spec);
  const cause = plainText(pod.status?.reason ?? `${ended?.reason}, exit code ${ended?.exitCode}`);
  throw new PermanentError(`Its probe pod failed (${cause}). Look at the events in ${spec.namespace}.`);
}

function silence({ access, namespace }: NodePodSpec): PermanentError {
  const hint = access === 'machine' ? '' : ` The node needs the folder ${access.folder}.`;
  return new PermanentError(
    `Its probe pod gave no answer within ${formatDuration(PROBE_TIMEOUT)}.${hint} Look at the events in ${namespace}.`,
  );
}
