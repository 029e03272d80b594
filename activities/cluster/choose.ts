import pLimit from 'p-limit';
import type { Selection } from '../../core/fleet/model.js';
import type { Node } from '../../core/objects/kinds.js';
import { isReady, readinessChangedAt } from '../../core/objects/nodes.js';
import { nameOf } from '../../core/objects/pods.js';
import { selectNodes } from '../../core/selection.js';
import { listSome } from '../../core/text.js';
import { nodePath } from '../../kubernetes/paths.js';
import type { ClusterLink } from '../cluster-link.js';

export interface Chosen {
  due: Node[];
  unknown: { node: string; why: string }[];
  caveats: string[];
}

export async function chooseNodes(link: ClusterLink, nodes: Node[], selection: Selection): Promise<Chosen> {
  const now = Date.now();
  const bootTimes = new Map<string, number>();
  const guessed: string[] = [];
  if (selection.uptimeOver !== undefined) {
    const candidates = selectNodes(nodes, { ...selection, uptimeOver: undefined }, { now, bootTimes }).due;
    await pLimit(20).map(candidates, async (node) => {
      const reported = await reportedBootTime(link, node);
      const bootTime = reported ?? readySince(node);
      if (bootTime !== undefined) bootTimes.set(nameOf(node), bootTime);
      if (bootTime !== reported) guessed.push(nameOf(node));
    });
  }
  const caveat = `the uptime of ${listSome(guessed.sort())}: the kubelet's summary cannot be read, so the time since Ready counts`;
  return { ...selectNodes(nodes, selection, { now, bootTimes }), caveats: guessed.length > 0 ? [caveat] : [] };
}

async function reportedBootTime(link: ClusterLink, node: Node): Promise<number | undefined> {
  const summary = await link.api
    .get<{ node?: { startTime?: string } }>(`${nodePath(nameOf(node))}/proxy/stats/summary`, {
      only_cpu_and_memory: 'true',
    })
    .catch(() => undefined);
  return Date.parse(summary?.node?.startTime ?? '') || undefined;
}

function readySince(node: Node): number | undefined {
  const since = readinessChangedAt(node);
  return isReady(node) && since ? Date.parse(since) : undefined;
}
