import type { Node, Pod } from '../../core/objects/kinds.js';
import { isFinished, nameOf } from '../../core/objects/pods.js';
import { lastMoment, type NodeJob } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import type { ClusterLink } from '../cluster-link.js';
import { type Step, waitFor } from '../step.js';

export async function waitForVolumes(
  link: ClusterLink,
  step: Step,
  job: NodeJob,
  node: Node,
  pods: Pod[],
): Promise<void> {
  // Pods that stay keep their volumes, and so do those that a dead kubelet cannot release.
  const claimed = pods
    .filter((pod) => !isFinished(pod))
    .flatMap(({ metadata, spec }) =>
      (spec.volumes ?? []).map(
        ({ name, persistentVolumeClaim }) =>
          `${metadata.namespace}/${persistentVolumeClaim?.claimName ?? `${metadata.name}-${name}`}`,
      ),
    );
  const deadline = lastMoment(job, Date.now() + job.policy.drain.volumeTimeout);
  const next = 'Check the CSI driver, or raise policy.drain.volumeTimeout.';
  await waitFor(step, { deadline, sources: [link.view.attachments], next }, async () => {
    const attached = (await link.view.attachments.items())
      .filter(({ spec }) => spec.nodeName === node.metadata.name)
      .flatMap(({ spec }) => spec.source.persistentVolumeName ?? []);
    if (attached.length === 0) return undefined;
    const kept = (await link.view.claims.items()).filter((claim) => claimed.includes(nameOf(claim)));
    const pending = attached.filter((volume) => !kept.some(({ spec }) => spec.volumeName === volume));
    return pending.length > 0 ? `volumes to detach: ${listSome(pending)}` : undefined;
  });
}
