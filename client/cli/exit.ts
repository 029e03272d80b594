export const EXIT = {
  done: 0,
  /** Failed, quarantined or aborted. */
  failed: 1,
  /** Bad usage or a bad fleet file. */
  usage: 2,
  /** Something was blocked or skipped, and the cluster is intact. */
  blocked: 3,
  /** A cluster or Temporal cannot be reached. */
  unreachable: 4,
  /** Ctrl-C left a run that goes on. */
  detached: 130,
} as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];
