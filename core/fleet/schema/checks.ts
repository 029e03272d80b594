import { z } from 'zod';
import { GATE_PLACEHOLDERS, HOOK_PLACEHOLDERS } from '../placeholders.js';
import { command, period, text, url, variable } from './values.js';

export const endpoint = z.strictObject({
  url: url.optional().describe('The URL, where it is no secret.'),
  urlFromEnv: variable.optional().describe("The variable in the worker's environment that holds the URL."),
  tokenFromEnv: variable.optional().describe("The variable in the worker's environment that holds a bearer token."),
});

const hasOneUrl = z.refine<z.output<typeof endpoint>>(
  (given) => (given.url === undefined) !== (given.urlFromEnv === undefined),
  'give exactly one of url and urlFromEnv.',
);

const hookTimeout = period.prefault('10m').describe('How long the hook may take.');
const gateTimeout = period.prefault('30s').describe('How long one check may take.');

export const hook = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal('command').describe('Runs a program on the worker.'),
    command: command(HOOK_PLACEHOLDERS).describe('The program and its arguments. Exit code 0 is success.'),
    timeout: hookTimeout,
  }),
  z
    .strictObject({
      type: z.literal('http').describe('Posts JSON. 2xx is success.'),
      ...endpoint.shape,
      timeout: hookTimeout,
    })
    .check(hasOneUrl),
]);

export const gate = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal('command').describe('Runs a program on the worker.'),
    command: command(GATE_PLACEHOLDERS).describe('The program and its arguments. Exit code 0 passes.'),
    timeout: gateTimeout,
  }),
  z
    .strictObject({
      type: z.literal('http').describe('Gets a URL. 2xx passes.'),
      ...endpoint.shape,
      timeout: gateTimeout,
    })
    .check(hasOneUrl),
  z
    .strictObject({
      type: z.literal('prometheus').describe('Runs an instant query.'),
      ...endpoint.shape,
      query: text.describe('States the healthy condition. It passes when it returns samples, and all are 1.'),
      timeout: gateTimeout,
    })
    .check(hasOneUrl),
]);

export const notification = z
  .strictObject({ type: z.enum(['webhook', 'slack']).describe('The format of the messages.'), ...endpoint.shape })
  .check(hasOneUrl);
