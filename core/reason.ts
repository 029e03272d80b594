// Why a node does not go, or what to know before it does. Codes are public: scripts find them in JSON.

const CODES = {
  /** The work goes on. */
  warning: [
    'accept-downtime',
    'add-node',
    'add-replica',
    'down-until-return',
    'empty-dir',
    'finalizer',
    'job-running',
    'long-grace-period',
    'memory-pressure',
    'pdb-awaited',
    'pdb-ignored',
    'pod-awaited',
    'pod-stays',
    'slipway-stays',
    'target-not-drained',
    'tight-room',
    'tolerates-cordon',
  ],
  /** The node is left as it is, and gets one more turn after the others. */
  blocker: [
    'busy',
    'control-plane',
    'cordoned',
    'deleting',
    'do-not-disrupt',
    'last-healthy-target',
    'last-target',
    'local-volume',
    'no-boot-id',
    'no-room',
    'not-ready',
    'pdb-allows-none',
    'pdb-no-room',
    'pdb-not-ready',
    'pdb-overlap',
    'pdb-shut',
    'pdb-uncountable',
    'returns-to-node',
    'slipway-no-room',
    'stuck-terminating',
    'temporal-no-room',
    'temporary',
    'unjudged',
    'undo-needs-pod',
    'unmanaged-pod',
    'window-too-short',
    'workload-broken',
  ],
  /** The node keeps its turn until work may start again. */
  delay: ['frozen', 'held-back', 'untested', 'window-closed'],
  /** This run does not try again. */
  dismissal: ['budget', 'called-off', 'left-behind', 'left-out', 'not-due', 'overlap', 'still-due'],
} as const;

export type Severity = keyof typeof CODES;
export type CodeOf<Which extends Severity> = (typeof CODES)[Which][number];
/** A provider's obstacles have codes of its own. */
export type Code = CodeOf<Severity> | (string & { from: 'provider' });

export interface Words {
  /** The object that it is about, such as `kube-system/coredns`. */
  subject: string;
  /** A whole sentence that starts with the subject and gives the cause. */
  message: string;
  /** The operator's next move. */
  remedy: string;
}

export interface Reason extends Words {
  code: Code;
  severity: Severity;
  /** Every pod that it is about, where there are too many for its message to name. */
  pods?: string[];
  /** On a blocker: true when waiting will not help, false when it is only "not right now". */
  permanent?: boolean;
}

/** A code has its usual severity unless it is given another, as when the policy allows what would block. */
export type Verdict =
  | { code: CodeOf<'blocker'>; permanent: boolean }
  | { code: CodeOf<Exclude<Severity, 'blocker'>> }
  | { code: Code; severity: 'warning' | 'dismissal' };

/** Why a provider cannot act on a node. It blocks, and for good unless it says otherwise. */
export interface Obstacle extends Words {
  code: string;
  permanent?: boolean;
}

export function severityOf(verdict: Verdict): Severity {
  if ('severity' in verdict) return verdict.severity;
  return (Object.keys(CODES) as Severity[]).find((it) => CODES[it].some((code) => code === verdict.code)) as Severity;
}

export function reasonFor(verdict: Verdict, { subject, message, remedy }: Words): Reason {
  const reason = { code: verdict.code, severity: severityOf(verdict), subject, message, remedy };
  return 'permanent' in verdict ? { ...reason, permanent: verdict.permanent } : reason;
}

export function blockerFor({ code, permanent = true, ...words }: Obstacle): Reason {
  return { ...words, code: code as Code, severity: 'blocker', permanent };
}

/** For a reason out of a workflow's history. Those of 0.1.0 state no severity, and only blockers have `permanent`. */
export function readReason(stored: Omit<Reason, 'severity'> & Partial<Reason>): Reason {
  const isDelay = CODES.delay.some((code) => code === stored.code);
  return { severity: stored.permanent !== undefined ? 'blocker' : isDelay ? 'delay' : 'dismissal', ...stored };
}

export function describeReason({ message, remedy }: Words): string {
  return `${message} ${remedy}`.trim();
}

/** The node is not started after all, and keeps its turn. `what` follows its name. */
export function heldBackReason(subject: string, what: string): Reason {
  return reasonFor({ code: 'held-back' }, { subject, message: `${subject} ${what}`, remedy: '' });
}
