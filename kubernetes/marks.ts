// Every write to a node goes through here. It is conditional on the node's identity, its version and the mark's owner.

import { isDeepStrictEqual } from 'node:util';
import { PermanentError } from '../core/errors.js';
import type { Ledger } from '../core/ledger.js';
import { covering, type Mark, peekMark, readMark } from '../core/mark.js';
import type { Labels, Node } from '../core/objects/kinds.js';
import { MARK_ANNOTATION } from '../core/objects/nodes.js';
import { NodeGoneError, type NodeJob } from '../core/run/node.js';
import type { KubeApi } from './api/client.js';
import { hasCode } from './api/errors.js';
import { retryOnConflict } from './conflicts.js';
import { nodePath } from './paths.js';
import { findLostMark, keepCopy, type Records } from './records.js';

type Subject = Pick<NodeJob, 'node' | 'uid'> & Partial<Pick<NodeJob, 'owner'>>;

/** A node and its mark, for editing in place. Its labels, annotations, taints, cordon and mark are written back. */
export interface Draft {
  node: Node;
  mark: Mark | undefined;
}

export interface Owned extends Draft {
  mark: Mark;
}

/** A later Node of the same name is not ours, unless it is the same machine and has been given our mark. */
export function isSubject(node: Node, { uid, owner }: Subject): boolean {
  return (
    (uid ?? node.metadata.uid) === node.metadata.uid || (owner !== undefined && peekMark(node)?.owner.id === owner.id)
  );
}

export function identify(node: Node | undefined, subject: Subject): Node {
  if (!node || !isSubject(node, subject)) throw new NodeGoneError(subject.node);
  return node;
}

/** For `catch`, where it does not matter that this node has gone. */
export function unlessGone(node: string): (error: unknown) => void {
  return (error) => {
    if (!(error instanceof NodeGoneError) || error.node !== node) throw error;
  };
}

export async function readNode(api: KubeApi, subject: Subject): Promise<Node> {
  return identify(await api.find<Node>(nodePath(subject.node)), subject);
}

/** The node with its mark, provided that this job owns it and may still go forward. */
export function owned(node: Node, job: NodeJob, mark: Mark | undefined = readMark(node)): Owned {
  if (mark?.owner.id === job.owner.id && mark.phase === 'working') return { node, mark };
  throw takenOver(job, mark);
}

export function takenOver(job: NodeJob, mark: Mark | undefined): PermanentError {
  const cause = mark && mark.owner.id !== job.owner.id ? `${mark.owner.run} has taken it over` : 'it has been put back';
  return new PermanentError(`${job.node} is no longer this run's to change: ${cause}. See slipway status.`);
}

export async function readOwned(records: Records, job: NodeJob): Promise<Owned> {
  const { node, mark } = await editNode(records, job, () => {});
  return owned(node, job, mark);
}

/** Makes the node's mark and its place whole again, if somebody has deleted one of them. */
export async function mendRecords(records: Records, subject: Subject): Promise<Draft & { ledger: Ledger }> {
  const { node, mark } = await editNode(records, subject, () => {});
  return { node, mark, ledger: await (mark ? keepCopy(records, node, mark) : records.ledger.read()) };
}

/** One patch for the change and its undo record, so that neither can exist without the other. A deleted mark comes back. */
export function editNode(records: Records, subject: Subject, edit: (draft: Draft) => unknown): Promise<Draft> {
  const { api } = records;
  return retryOnConflict(async () => {
    const before = await readNode(api, subject);
    const mark = readMark(before) ?? (subject.owner && (await findLostMark(records, before)));
    const draft: Draft = { node: structuredClone(before), mark: structuredClone(mark) };
    await edit(draft);
    if (!isDeepStrictEqual(draft.mark, readMark(before))) {
      setEntry(draft.node, 'annotations', MARK_ANNOTATION, draft.mark ? JSON.stringify(draft.mark) : null);
    }
    const patch = patchBetween(before, draft.node);
    if (!patch) return draft;
    // The copy must never list less than is to be undone: so it goes before a change, and after an undo.
    // One patch may hold both, as the cordon's does, which lifts the taint.
    const copied = subject.owner && draft.mark;
    if (copied && copied.phase !== 'restoring') await keepCopy(records, before, covering(mark, copied));
    const node = await api.patch<Node>(nodePath(subject.node), patch).catch((error) => {
      throw hasCode(error, 404) ? new NodeGoneError(subject.node) : error;
    });
    if (copied?.phase === 'restoring') await keepCopy(records, node, copied);
    return { node, mark: draft.mark };
  });
}

export async function editOwned(records: Records, job: NodeJob, edit: (draft: Owned) => unknown): Promise<Owned> {
  const { node, mark } = await editNode(records, job, (draft) => edit(owned(draft.node, job, draft.mark)));
  return { node, mark: mark as Mark };
}

/** Sets a label or annotation to "true", and records what it was. */
export function setFlag({ node, mark }: Owned, kind: 'labels' | 'annotations', key: string): void {
  const current = node.metadata[kind]?.[key];
  if (current === 'true') return;
  if (!(key in mark[kind])) mark[kind][key] = current ?? null;
  setEntry(node, kind, key, 'true');
}

/** Puts our flags back as they were, unless somebody has given them another value since. */
export function resetFlags({ node, mark }: Owned, kind: 'labels' | 'annotations'): void {
  for (const [key, former] of Object.entries(mark[kind])) {
    if (node.metadata[kind]?.[key] === 'true') setEntry(node, kind, key, former);
  }
  mark[kind] = {};
}

export function setEntry(node: Node, kind: 'labels' | 'annotations', key: string, value: string | null): void {
  const { [key]: _, ...rest } = node.metadata[kind] ?? {};
  node.metadata[kind] = value === null ? rest : { ...rest, [key]: value };
}

function patchBetween(before: Node, after: Node): object | undefined {
  const labels = entriesChanged(before.metadata.labels, after.metadata.labels);
  const annotations = entriesChanged(before.metadata.annotations, after.metadata.annotations);
  const { taints = [], unschedulable = false } = after.spec;
  const spec = {
    ...(!isDeepStrictEqual(before.spec.taints ?? [], taints) && { taints }),
    ...((before.spec.unschedulable ?? false) !== unschedulable && { unschedulable }),
  };
  if ([labels, annotations, spec].every((part) => Object.keys(part).length === 0)) return undefined;
  const { uid, resourceVersion } = before.metadata;
  return { metadata: { uid, resourceVersion, labels, annotations }, spec };
}

function entriesChanged(before: Labels = {}, after: Labels = {}): Record<string, string | null> {
  const keys = Object.keys({ ...before, ...after }).filter((key) => before[key] !== after[key]);
  return Object.fromEntries(keys.map((key) => [key, after[key] ?? null]));
}
