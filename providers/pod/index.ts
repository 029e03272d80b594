// Reboots a Linux node from inside, for clusters where the worker has no way to the machines themselves.

import { messageOf, RefusedError, UsageError } from '../../core/errors.js';
import type { KubeObject, Node } from '../../core/objects/kinds.js';
import { bootIdOf, isWindows } from '../../core/objects/nodes.js';
import type { Obstacle } from '../../core/reason.js';
import { plainText } from '../../core/text.js';
import type { KubeApi } from '../../kubernetes/api/client.js';
import { hasCode } from '../../kubernetes/api/errors.js';
import { FORBIDDING, type NodePod, podsIn, rehearse, removeNodePod, selectorFor } from '../../kubernetes/node-pod.js';
import { finding, obstacleOn } from '../failures.js';
import type { Call, Finding, Machines, Provider } from '../provider.js';
import type { PodSettings } from './descriptor.js';
import { failureOf } from './failure.js';
import { podNameFor, rebootPod } from './manifest.js';

export function podProvider(settings: PodSettings, cluster: KubeApi): Provider {
  const pods = podsIn(settings.namespace);
  const fix =
    `The namespace ${settings.namespace} must exist and admit privileged pods, and the worker must be ` +
    'allowed to create, get, list and delete pods there. provider.namespace chooses another.';

  const machines: Machines = {
    obstacle,

    async reboot(node, { signal }) {
      const api = cluster.until(signal);
      const [name, bootId] = [node.metadata.name, bootIdOf(node)];
      if (!bootId || obstacle(node)) {
        throw new RefusedError(`${name} is not a Linux node with a boot ID. Use another provider.`, {
          transient: false,
        });
      }
      const refuse = (error: unknown): never => {
        throw refusal(name, error, fix);
      };
      const podName = podNameFor(name, bootId);
      // An operator's retry on the same boot finds the name taken by the pod that did not do its job.
      const earlier = await api.find<KubeObject>(`${pods}/${podName}`).catch(refuse);
      if (earlier) await removeNodePod(api, earlier);
      // A webhook that is down answers 500. After the real request, that would leave the outcome unknown.
      const { pod } = await rehearse(api, rebootPod(name, bootId, settings)).catch(refuse);
      await api.create(pods, pod).catch((error) => {
        throw hasCode(error, ...FORBIDDING, 429) ? refusal(name, error, fix) : error;
      });
      return podName;
    },

    async rebootFailure(node, operation, { signal }) {
      const { name } = node.metadata;
      if (operation !== podNameFor(name, bootIdOf(node) ?? '')) return undefined;
      const api = cluster.until(signal);
      const pod = await api.find<NodePod>(`${pods}/${operation}`);
      const failure = pod && failureOf(pod.status, settings.image);
      if (!failure) return undefined;
      // Once the node has booted again the pod's fate no longer matters, and the caller's copy may be behind.
      if (bootIdOf(await api.get<Node>(`/api/v1/nodes/${name}`)) !== bootIdOf(node)) return undefined;
      // The kubelet would go on trying, and might reboot the node after we have said that it will not.
      if (pod.status?.phase !== 'Failed') await removeNodePod(api, pod);
      return `The reboot pod ${settings.namespace}/${operation} ${failure}`;
    },

    async cleanUp(node, { signal }) {
      const api = cluster.until(signal);
      const labelSelector = selectorFor('reboot', node.metadata.name);
      for (const pod of await api.list(pods, { labelSelector })) await removeNodePod(api, pod);
    },
  };

  /** Dry runs pass through RBAC and admission as the real requests would. */
  function tryOut(nodes: Node[], { signal }: Call): Promise<Finding> {
    const api = cluster.until(signal);
    const name = nodes.find((node) => !isWindows(node))?.metadata.name ?? 'any-node';
    const path = `${pods}/${podNameFor(name, 'no-boot')}`;
    return finding('Reboot pod', fix, async () => {
      const { isCritical } = await rehearse(api, rebootPod(name, 'no-boot', settings));
      await api.find(path);
      await api.delete(path, { dryRun: ['All'] });
      const caveat = isCritical ? '' : ', but not as system-node-critical, so a node under pressure would refuse it';
      return `A privileged pod would be admitted in ${settings.namespace}${caveat}.`;
    });
  }

  return { machines, diagnose: async (nodes, call) => [await tryOut(nodes, call)] };
}

function obstacle(node: Node): Obstacle | undefined {
  if (!isWindows(node)) return undefined;
  const remedy = 'Use another provider, or leave Windows nodes out of the selection.';
  return obstacleOn(node, 'not-linux', 'runs Windows, and the pod provider reboots only Linux nodes.', remedy);
}

function refusal(node: string, error: unknown, fix: string): RefusedError {
  const transient = !hasCode(error, ...FORBIDDING) && !(error instanceof UsageError);
  const message = `Cannot create the reboot pod for ${node}: ${plainText(messageOf(error)).replace(/\.$/, '')}.`;
  return new RefusedError(transient ? message : `${message} ${fix}`, { transient });
}
