// What a probe's exit code says about a node.
import type { Sentinel } from './fleet/schema/node-pods.js';
import type { Verdict } from './selection.js';

/** A probe's own code for a command that it could not take to the node. */
export const CANNOT_ENTER = 125;

const NOT_RUN: Record<number, string> = {
  [CANNOT_ENTER]: 'The probe could not enter the node. Its image needs nsenter, and the node /usr/bin/env.',
  126: 'The program of policy.reboot.required.command is not executable on the node.',
  127: 'The program of policy.reboot.required.command is not on the node.',
};

/** One code means yes and one means no. Any other is an error, which must not pass for a node that is fine. */
export function readAnswer(sentinel: Sentinel, code: number): Verdict {
  const yes = 'file' in sentinel ? 0 : sentinel.exitCode;
  const no = yes === 0 ? 1 : 0;
  if (code === yes || code === no) return code === yes;
  if ('file' in sentinel) {
    return {
      why: `The probe may not look at ${sentinel.file}. Use policy.reboot.required.command, which runs as root.`,
    };
  }
  const unknown = `policy.reboot.required.command exited with code ${code}, which is neither ${yes} (due) nor ${no} (fine).`;
  return { why: NOT_RUN[code] ?? unknown };
}

/** The folder that a probe must see, and the file's path in it. A boot empties /run, so a folder in there may be missing. */
export function splitAtFolder(file: string): { folder: string; rest: string } {
  const folder = /^(\/var)?\/run(?=\/)/.exec(file)?.[0] ?? file.slice(0, file.lastIndexOf('/'));
  return { folder: folder || '/', rest: file.slice(folder.length) };
}
