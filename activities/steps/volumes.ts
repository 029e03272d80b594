import type { Pod } from '../../core/objects/kinds.js';
import { isFinished, nameOf } from '../../core/objects/pods.js';
import { lastMoment, type NodeJob } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import type { Kube } from '../../kubernetes/kube.js';
import type { Owned } from '../../kubernetes/marks.js';
import { type Step, waitFor } from '../step.js';

/** The volumes that these pods have claimed. */
export async function volumesOf(link: Kube, pods: Pod[]): Promise<string[]> {
  const claimed = pods.flatMap(({ metadata, spec }) =>
    (spec.volumes ?? []).flatMap(({ name, ephemeral, persistentVolumeClaim }) => {
      const claim = persistentVolumeClaim?.claimName ?? (ephemeral && `${metadata.name}-${name}`);
      return claim ? `${metadata.namespace}/${claim}` : [];
    }),
  );
  if (claimed.length === 0) return [];
  const claims = (await link.view.claims.items()).filter((claim) => claimed.includes(nameOf(claim)));
  return claims.flatMap(({ spec }) => spec.volumeName ?? []);
}

/** Waits only for what the drain has caused: an attachment that none of its pods used may never go. */
export async function waitForVolumes(
  link: Kube,
  step: Step,
  job: NodeJob,
  { mark }: Owned,
  left: Pod[],
): Promise<void> {
  // Pods that stay keep their volumes, and so do those that a dead kubelet cannot release.
  const kept = await volumesOf(
    link,
    left.filter((pod) => !isFinished(pod)),
  );
  const isReleased = (volume: string) => (mark.drain?.volumes?.includes(volume) ?? true) && !kept.includes(volume);
  const deadline = lastMoment(job, Date.now() + job.policy.drain.volumeTimeout);
  const next = 'Check the CSI driver, or raise policy.drain.volumeTimeout.';
  await waitFor(step, { deadline, sources: [link.view.attachments], next }, async () => {
    const pending = (await link.view.attachments.items())
      .filter(({ spec }) => spec.nodeName === job.node)
      .flatMap(({ spec }) => spec.source.persistentVolumeName ?? [])
      .filter(isReleased);
    return pending.length > 0 ? `volumes to detach: ${listSome(pending)}` : undefined;
  });
}
