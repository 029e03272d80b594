import * as z from 'zod';
import { SECOND } from '../../duration.js';
import { GATE_PLACEHOLDERS, HOOK_PLACEHOLDERS } from '../placeholders.js';
import { command, flag, matching, period, type Schema, someOf, text, url, variable } from './values.js';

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

/** One condition. Alertmanager would take `a='b'` or `a=b,c=d` for a value that no alert has, and the gate would pass. */
const matcher = matching(
  /^[A-Za-z_]\w*\s*(=~|!~|!=|=)\s*("([^"\\]|\\.)*"|[^\s"'“”‘’`,={}~]+)$/,
  'one matcher, such as severity="critical". Quote its value with ", and give each matcher an item of its own',
);

const alerts = z.strictObject({
  type: z.literal('alertmanager').describe('Passes while no alert fires, other than silenced and inhibited ones.'),
  ...endpoint.shape,
  matchers: someOf(matcher).default([]).describe('Only alerts that meet all of these count. By default, every alert.'),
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
  alerts.check(hasOneUrl),
]);

export const receiver = z.strictObject({
  type: z.enum(['webhook', 'slack']).describe('The format of the messages.'),
  ...endpoint.shape,
  minSeverity: z.enum(['info', 'warning']).optional().describe('The least severity that is sent. By default, info.'),
});

const label = matching(/^[A-Za-z_]\w*$/, "the name of an alert's label");

export const silencing = z.strictObject({
  type: z.literal('alertmanager').describe("Silences a node's alerts while it is out."),
  ...endpoint.shape,
  nodeLabel: label.default('node').describe("The label that holds a node's name."),
  clusterLabel: label.optional().describe("The label that holds the cluster's name, where clusters share node names."),
  expiresAfter: period
    .refine((given) => given >= 3 * SECOND, 'it is too short to be renewed in time. Give some minutes.')
    .prefault('10m')
    .describe('How long a silence outlasts the last worker.'),
});

export const notification = z.discriminatedUnion('type', [receiver.check(hasOneUrl), silencing.check(hasOneUrl)]);
