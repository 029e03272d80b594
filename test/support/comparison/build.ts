import type { Pod } from '../../../core/objects/kinds.js';
import { isReady } from '../../../core/objects/nodes.js';
import { mustLeave } from '../../../core/objects/pods.js';
import type { SandboxCluster } from '../../../sandbox/cluster.js';
import {
  createDaemonSet,
  createDeployment,
  createPdb,
  createPod,
  createStatefulSet,
  createVolume,
  POD_BEHAVIOUR,
} from '../../../sandbox/workloads.js';
import { RESIZE } from '../admission.js';
import { stallUpdate } from '../blocked.js';
import { type AppBlueprint, type Blueprint, GADGET, type NodeBlueprint } from './blueprint.js';
import { setCordon } from './real-drain.js';
import { atRest } from './rest.js';

const CRASHING = { [POD_BEHAVIOUR.crashLoop]: 'true' };

/** Builds the cluster, lets the real scheduler place its pods, and returns the node with the most to evict. */
export async function build(cluster: SandboxCluster, { nodes, apps, pdbs }: Blueprint): Promise<string> {
  const addNodes = (late: boolean) => Promise.all(nodes.filter((n) => n.late === late).map((n) => addNode(cluster, n)));
  await addNodes(false);
  for (const app of apps) await addApp(cluster, app);
  await atRest(cluster.api);
  await addNodes(true);
  const pods = await atRest(cluster.api);

  for (const { name } of apps.filter(({ crashes }) => crashes === 'one')) {
    const { metadata } = pods.find((pod) => pod.metadata.labels?.app === name && isReady(pod)) ?? {};
    const path = `/api/v1/namespaces/${metadata?.namespace}/pods/${metadata?.name}`;
    if (metadata) await cluster.api.patch(path, { metadata: { annotations: CRASHING } });
  }
  for (const { namespace, name } of apps.filter(({ stalls }) => stalls)) await stallUpdate(cluster, name, namespace);
  for (const { namespace, name, spec } of pdbs)
    await createPdb(cluster, `${namespace}/${name}`, { ...spec, wait: false });

  const names = nodes.map(({ machine }) => machine.name);
  const [target = ''] = names.sort((a, b) => load(b, pods) - load(a, pods));
  for (const { machine, cordoned } of nodes) {
    if (cordoned && machine.name !== target) await setCordon(cluster.api, machine.name, true);
  }
  await atRest(cluster.api);
  return target;
}

function load(node: string, pods: Pod[]): number {
  return pods.filter((pod) => pod.spec.nodeName === node && mustLeave(pod)).length;
}

async function addNode(cluster: SandboxCluster, { machine, gadgets }: NodeBlueprint): Promise<void> {
  await cluster.machines.add(machine);
  const amount = { [GADGET]: `${gadgets}` };
  await cluster.api.patch(`/api/v1/nodes/${machine.name}/status`, {
    status: { capacity: amount, allocatable: amount },
  });
}

async function addApp(cluster: SandboxCluster, app: AppBlueprint): Promise<unknown> {
  const { namespace, name, replicas, volume } = app;
  const id = `${namespace}/${name}`;
  if (volume) {
    await createVolume(cluster, id);
    const matchExpressions = [{ key: volume.key, operator: 'In', values: [volume.value] }];
    const spec = { nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } } };
    await cluster.api.patch(`/api/v1/persistentvolumes/${namespace}-${name}`, { spec });
  }
  const options = {
    replicas,
    labels: { tier: app.tier },
    annotations: { ...(app.crashes === 'all' && CRASHING), [RESIZE]: app.resizedTo },
    claims: volume ? [name] : [],
    spec: { ...app.spec },
    wait: false,
  };
  if (app.kind === 'OrderedStatefulSet') {
    // The sandbox makes parallel sets, and the policy cannot be changed, so an empty one serves as the pattern.
    const { spec } = await createStatefulSet(cluster, id, { ...options, replicas: 0 });
    const sets = `/apis/apps/v1/namespaces/${namespace}/statefulsets`;
    await cluster.api.delete(`${sets}/${name}`);
    return cluster.api.create(sets, {
      metadata: { name },
      spec: { ...spec, replicas, podManagementPolicy: 'OrderedReady' },
    });
  }
  const create = {
    Deployment: createDeployment,
    StatefulSet: createStatefulSet,
    DaemonSet: createDaemonSet,
    Pod: createPod,
  };
  return create[app.kind](cluster, id, options);
}
