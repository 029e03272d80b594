import type { Pod } from '../objects/kinds.js';
import { listSome } from '../text.js';
import type { Cluster } from './cluster.js';
import { groupBy } from './grouping.js';
import type { Reason } from './model.js';

/** A reason that still lacks its subject. `cause` goes on from "subject: ". */
export interface Finding {
  code: string;
  cause: string;
  remedy: string;
  permanent?: boolean;
}

export function about(subject: string, { code, cause, remedy, permanent }: Finding): Reason {
  return { code, subject, message: `${subject}: ${cause}`, remedy, ...(permanent === undefined ? {} : { permanent }) };
}

/** One reason for each workload among the pods. */
export function perWorkload(pods: Pod[], cluster: Cluster, describe: (pods: Pod[]) => Finding): Reason[] {
  return [...groupBy(pods, (pod) => cluster.subjectOf(pod))].map(([subject, own]) => about(subject, describe(own)));
}

/** `pod web-1`, `pods web-1, web-2`. */
export function podNames(pods: Pod[]): string {
  const names = pods.map(({ metadata }) => metadata.name);
  return `${pods.length === 1 ? 'pod' : 'pods'} ${listSome(names, 3)}`;
}
