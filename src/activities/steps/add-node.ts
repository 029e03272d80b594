import { MINUTE, timestamp } from '../../core/duration.js';
import { messageOf, PermanentError, RefusedError } from '../../core/errors.js';
import { isReady, isTemporary, SCALE_DOWN_ANNOTATION, TEMPORARY_ANNOTATION } from '../../core/kubernetes/nodes.js';
import type { Node } from '../../core/kubernetes/objects.js';
import type { AddedNode } from '../../core/ledger.js';
import { newMark } from '../../core/mark.js';
import type { NodeJob } from '../../core/run/node.js';
import type { ClusterLink } from '../cluster-link.js';
import { editNode, readNode, setEntry } from '../kubernetes/marks.js';
import { nodePath, pathOf } from '../kubernetes/paths.js';
import { findDisturbed } from '../kubernetes/workloads.js';
import type { NodeSupply } from '../provider.js';
import { atMostOnce, type Step, TimedOutError, waitFor } from '../step.js';
import { balancersOf } from './check.js';
import { deregister, waitForDrain } from './deregister.js';
import { evict } from './evict.js';
import { requirePlace } from './place.js';
import { cordon } from './taint.js';

const CLOCK_SKEW = MINUTE;

/** Adds one temporary node, never two, and waits until it can take the pods and the traffic. Returns its name. */
export async function addNode(link: ClusterLink, step: Step, job: NodeJob): Promise<string> {
  const like = await readNode(link.api, job);
  const supply = await supplyFor(link, like);
  if (!requirePlace(await link.ledger.read(), job).added) await request(link, step, job, like, supply);

  let name = '';
  const options = {
    deadline: Date.now() + job.policy.reboot.timeout,
    sources: [link.view.nodes],
    next: 'See at the provider why the new machine does not join.',
  };
  await waitFor(step, options, async () => {
    const added = await findAdded(link, step, job, like, supply);
    if (!added) return 'the temporary node to join';
    name = added.metadata.name;
    if (!isTemporary(added)) await markTemporary(link, name, job.node);
    const isStarting = added.spec.taints?.some(({ key }) => !like.spec.taints?.some((taint) => taint.key === key));
    if (!isReady(added) || isStarting) return `temporary node ${name} to be ready for pods`;
    const alone = (await balancersOf(link, step, like))?.find(({ lastHealthy }) => lastHealthy);
    return alone && `temporary node ${name} to be healthy in ${alone.name}`;
  });
  return name;
}

/** Drains the temporary node with the same care as any other, and removes exactly it. Returns warnings. */
export async function retireAddedNode(
  link: ClusterLink,
  step: Step,
  job: NodeJob,
  { requestedAt }: AddedNode,
  mayGiveUp: boolean,
): Promise<string[]> {
  const like = await readNode(link.api, job);
  const supply = await supplyFor(link, like);
  const current = async () => requirePlace(await link.ledger.read(), job).added;
  const next = `If the provider added a machine at ${requestedAt}, remove it by hand; then run slipway recover ${job.node}.`;
  try {
    await waitFor(step, { deadline: Date.parse(requestedAt) + job.policy.reboot.timeout, next }, async () => {
      await findAdded(link, step, job, like, supply);
      return (await current())?.name ? undefined : 'the name of the temporary node, so as to remove it';
    });
  } catch (error) {
    if (mayGiveUp && error instanceof TimedOutError)
      return [`A temporary node requested at ${requestedAt} was never identified.`];
    throw error;
  }

  const { name = '', providerId, prepared = '', removed } = (await current()) ?? {};
  const node = await link.api.find<Node>(nodePath(name));
  if (!removed) {
    if (node) await drain(link, step, job, node);
    await supply.remove({ name, providerId }, prepared, link.call(step));
    await amend(link, job, (added) => added && { ...added, removed: true });
  }
  if (node) await link.api.delete(nodePath(name), { preconditions: { uid: node.metadata.uid } });
  await amend(link, job, () => undefined);
  return [];
}

/** With the original gone, the temporary node is all that its pods have. Returns warnings. */
export async function keepAddedNode(link: ClusterLink, job: NodeJob, { name }: AddedNode): Promise<string[]> {
  if (name && (await link.api.find(nodePath(name)))) await markTemporary(link, name, null);
  return [
    `${job.node} is gone, so the node added for it (${name ?? 'not identified'}) stays. Remove it if it is not needed.`,
  ];
}

async function request(link: ClusterLink, step: Step, job: NodeJob, like: Node, supply: NodeSupply): Promise<void> {
  const existing = (await link.api.list<Node>(pathOf('nodes'))).map(({ metadata }) => metadata.name);
  const intent = { requestedAt: timestamp(), prepared: await supply.prepare(like, link.call(step)) };
  const record = async () => (await amend(link, job, (added) => added ?? intent))?.requestedAt === intent.requestedAt;
  await atMostOnce(step, record, async (steadfast) => {
    const name = await supply.add(like, intent.prepared, link.call(steadfast)).catch(async (error) => {
      if (error instanceof RefusedError) await amend(link, job, () => undefined);
      if (error instanceof RefusedError || error instanceof PermanentError) throw error;
      // The machine may be coming all the same; `identify` will tell.
      step.report({ on: `the temporary node (${messageOf(error)})`, since: intent.requestedAt });
      return undefined;
    });
    if (name !== undefined && existing.includes(name)) {
      throw new PermanentError(`The provider named ${name} as the new node, but it was there before. Mend addNode.`);
    }
    if (name !== undefined) await amend(link, job, () => ({ ...intent, name }));
  });
}

async function findAdded(link: ClusterLink, step: Step, job: NodeJob, like: Node, supply: NodeSupply) {
  const [ledger, nodes] = await Promise.all([link.ledger.read(), link.view.nodes.items()]);
  const { added } = requirePlace(ledger, job);
  if (!added) return undefined;
  const claimed = Object.values(ledger.places).map((place) => place.added?.name);
  const earliest = Date.parse(added.requestedAt) - CLOCK_SKEW;
  const newcomers = nodes.filter(
    ({ metadata }) => Date.parse(metadata.creationTimestamp) >= earliest && !claimed.includes(metadata.name),
  );
  const node = added.name
    ? nodes.find(({ metadata }) => metadata.name === added.name)
    : await supply.identify(like, added.prepared, newcomers, link.call(step));
  if (node)
    await amend(
      link,
      job,
      (stored) => stored && { ...stored, name: node.metadata.name, providerId: node.spec.providerID },
    );
  return node;
}

async function drain(link: ClusterLink, step: Step, job: NodeJob, { metadata }: Node): Promise<void> {
  const { owner, policy } = job;
  const temporary: NodeJob = {
    node: metadata.name,
    uid: metadata.uid,
    owner,
    policy,
    named: true,
    overrides: ['freeze'],
  };
  const workloads = await findDisturbed(link.api, temporary.node);
  await editNode(link.api, temporary, (draft) => {
    draft.mark = { ...(draft.mark ?? { ...newMark(owner, timestamp()), workloads }), owner, phase: 'working' };
  });
  await deregister(link, step, temporary);
  await waitForDrain(link, step, temporary);
  await cordon(link, step, temporary);
  await evict(link, step, temporary);
}

function markTemporary(link: ClusterLink, name: string, standsInFor: string | null): Promise<unknown> {
  return editNode(link.api, { node: name }, ({ node }) => {
    setEntry(node, 'annotations', TEMPORARY_ANNOTATION, standsInFor);
    setEntry(node, 'annotations', SCALE_DOWN_ANNOTATION, standsInFor && 'true');
  });
}

function amend(link: ClusterLink, job: NodeJob, change: (added: AddedNode | undefined) => AddedNode | undefined) {
  return link.ledger.update((ledger) => {
    const place = requirePlace(ledger, job);
    place.added = change(place.added);
    return place.added;
  });
}

async function supplyFor(link: ClusterLink, node: Node): Promise<NodeSupply> {
  const supply = (await link.providerFor(node))?.supply;
  if (supply) return supply;
  throw new PermanentError(
    `${link.name}: its provider cannot add or remove nodes. Set provider.addNode and removeNode.`,
  );
}
