import { messageOf } from '../../core/errors.js';
import { plainText } from '../../core/text.js';
import { type NodePodSpec, nodePodName } from '../../kubernetes/node-pod.js';

export function nodePodsFix(namespace: string): string {
  return (
    `The namespace ${namespace} must exist and admit privileged pods, and Slipway must be allowed to create, get and ` +
    "delete pods there: in the Helm chart, add node-pods to rbac.features. The cluster's nodePods.namespace chooses another."
  );
}

/** Why the API server would not take the pod, and what to do. The same for every node. */
export function describeRefusal(error: unknown, spec: NodePodSpec): string {
  const cause = plainText(messageOf(error)).replaceAll(nodePodName(spec), `slipway-${spec.errand}`);
  return `${cause.replace(/\.$/, '')}. ${nodePodsFix(spec.namespace)}`;
}
