import { z } from 'zod';
import { GATE_PLACEHOLDERS, HOOK_PLACEHOLDERS } from '../placeholders.js';
import { command, flag, period, type Schema, text, url, variable } from './values.js';

export const endpoint = z.strictObject({
  url: url.optional().describe('The URL, where it is no secret.'),
  urlFromEnv: variable.optional().describe("The variable in the worker's environment that holds the URL."),
  tokenFromEnv: variable.optional().describe("The variable in the worker's environment that holds a bearer token."),
});

const hasOneUrl = z.refine<z.output<typeof endpoint>>(
  (given) => (given.url === undefined) !== (given.urlFromEnv === undefined),
  'give exactly one of url and urlFromEnv.',
);

const keepOutput = flag
  .optional()
  .describe('Keep the last 4 KB of its output, secrets and all, for messages, records and the log.');

/** Hooks and gates come in the same two types. */
function runnable(timeout: Schema<number>, placeholders: readonly string[], request: string) {
  const program = z.strictObject({
    type: z.literal('command').describe('Runs a program on the worker.'),
    command: command(placeholders).describe('The program and its arguments. Exit code 0 is success.'),
    timeout,
    keepOutput,
  });
  const http = z.strictObject({
    type: z.literal('http').describe(`${request} 2xx is success.`),
    ...endpoint.shape,
    timeout,
    keepOutput,
  });
  return [program, http.check(hasOneUrl)] as const;
}

const hookTimeout = period.prefault('10m').describe('How long the hook may take.');
const gateTimeout = period.prefault('30s').describe('How long one check may take.');

const prometheus = z.strictObject({
  type: z.literal('prometheus').describe('Runs an instant query.'),
  ...endpoint.shape,
  query: text.describe('States the healthy condition. It passes when it returns samples, and all are 1.'),
  timeout: gateTimeout,
  keepOutput,
});

const onNode = z.strictObject({
  type: z.literal('node').describe('Runs a program on the node itself, as root, through a privileged pod.'),
  command: command(HOOK_PLACEHOLDERS).describe('The program and its arguments. Exit code 0 is success.'),
  timeout: hookTimeout,
  keepOutput,
});

export const hook = z.discriminatedUnion('type', [...runnable(hookTimeout, HOOK_PLACEHOLDERS, 'Posts JSON.'), onNode]);

export const gate = z.discriminatedUnion('type', [
  ...runnable(gateTimeout, GATE_PLACEHOLDERS, 'Gets a URL.'),
  prometheus.check(hasOneUrl),
]);

export const notification = z
  .strictObject({ type: z.enum(['webhook', 'slack']).describe('The format of the messages.'), ...endpoint.shape })
  .check(hasOneUrl);
