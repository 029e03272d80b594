// What Slipway runs on a node itself: the pods that do so, and the sign that a node wants a reboot.
import * as z from 'zod';
import { command, integer, matching, namespace, type Schema, section } from './values.js';

export interface NodePods {
  image: string;
  namespace: string;
}

export const NODE_POD_DEFAULTS: NodePods = { image: 'busybox:1.37.0', namespace: 'kube-system' };

export const image: Schema<string> = matching(/^\S+$/, 'an image');

export const nodePods: Schema<Partial<NodePods>> = section({
  image: image.optional().describe("An image with sh and nsenter. By default, the pod provider's."),
  namespace: namespace.optional().describe("A namespace that allows privileged pods. By default, the pod provider's."),
});

/** A file that exists, or a command that ends with `exitCode`, while the node wants a reboot. */
export type Sentinel = { file: string } | { command: string[]; exitCode: number };

export const DEFAULT_SENTINEL: Sentinel = { file: '/var/run/reboot-required' };

/** Higher codes say that the command could not run, or was killed. */
const HIGHEST_ANSWER = 124;

export const sentinel: Schema<Sentinel> = section({
  file: matching(/^(\/(?!\.\.?(\/|$))[^/\0]+)+$/, 'the full path of a file, such as /var/run/reboot-required')
    .optional()
    .describe('A file on the node that exists while it needs a reboot.'),
  command: command([]).optional().describe('A program on the node, and its arguments.'),
  exitCode: integer(0).optional().describe("The command's exit code while the node needs a reboot. By default, 0."),
})
  .check(
    z.refine(({ file, command }) => !file !== !command, 'give exactly one of file and command.'),
    z.refine(({ file, exitCode }) => !file || exitCode === undefined, 'exitCode goes with command, not with file.'),
    z.refine(({ exitCode = 0 }) => exitCode <= HIGHEST_ANSWER, `exitCode can be at most ${HIGHEST_ANSWER}.`),
  )
  .transform(({ file = '', command, exitCode = 0 }) => (command ? { command, exitCode } : { file }));
