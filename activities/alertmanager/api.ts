// Alertmanager's API, version 2. Errors are clauses, as those of `fetchEndpoint` are.
import * as z from 'zod';
import { SECOND } from '../../core/duration.js';
import type { Endpoint, Gate } from '../../core/fleet/model.js';
import type { Silence } from '../../core/silences.js';
import { count, listSome, plainText, shorten } from '../../core/text.js';
import { type Answer, describeStatus, type EndpointRequest, fetchEndpoint } from '../checks/endpoint.js';

const TIMEOUT = 10 * SECOND;
const NAME_LENGTH = 80;

const alerts = z.array(z.object({ labels: z.record(z.string(), z.string()) }));

const silences = z.array(
  z.object({
    id: z.string(),
    createdBy: z.string(),
    status: z.object({ state: z.string() }),
    matchers: z.array(z.object({ name: z.string(), value: z.string(), isRegex: z.boolean() })),
    startsAt: z.string(),
    endsAt: z.string(),
  }),
);

/** Those that would page somebody: neither silenced nor inhibited. */
export function queryAlerts(gate: Extract<Gate, { type: 'alertmanager' }>, signal: AbortSignal): Promise<Answer> {
  const query = { filter: gate.matchers, silenced: 'false', inhibited: 'false' };
  return fetchEndpoint(gate, { path: '/api/v2/alerts', query, read: true, timeout: gate.timeout, signal });
}

export function faultInAlerts(answer: Answer): string | undefined {
  if (answer.status === 400) throw new Error('its matchers were refused. Try them in Alertmanager.');
  const firing = read(alerts, answer);
  if (firing.length === 0) return undefined;
  const names = firing.map(({ labels }) => plainText(shorten(labels.alertname ?? 'unnamed', NAME_LENGTH)));
  return `${count(firing.length, 'alert')} firing: ${listSome([...new Set(names)].sort())}.`;
}

/** The author's silences that have not expired, and the time by Alertmanager's clock, which is what expires them. */
export async function listSilences(
  endpoint: Endpoint,
  author: string,
  signal: AbortSignal,
): Promise<{ present: Silence[]; now: number }> {
  const answer = await call(endpoint, { path: '/api/v2/silences', read: true, signal });
  const present = read(silences, answer).filter(
    ({ createdBy, status }) => createdBy === author && status.state !== 'expired',
  );
  return { present, now: answer.sentAt ?? Date.now() };
}

export async function writeSilence(
  endpoint: Endpoint,
  silence: Omit<Silence, 'id'> & { id?: string; createdBy: string; comment: string },
  signal: AbortSignal,
): Promise<void> {
  requireOk(await call(endpoint, { path: '/api/v2/silences', body: JSON.stringify(silence), signal }));
}

export async function endSilence(endpoint: Endpoint, id: string, signal: AbortSignal): Promise<void> {
  const answer = await call(endpoint, { method: 'DELETE', path: `/api/v2/silence/${encodeURIComponent(id)}`, signal });
  if (answer.status !== 404) requireOk(answer);
}

function call(endpoint: Endpoint, request: Omit<EndpointRequest, 'timeout'>): Promise<Answer> {
  return fetchEndpoint(endpoint, { ...request, timeout: TIMEOUT });
}

function requireOk(answer: Answer): void {
  if (!answer.ok) throw new Error(describeStatus(answer));
}

function read<T>(schema: z.ZodType<T>, answer: Answer): T {
  requireOk(answer);
  try {
    return schema.parse(JSON.parse(answer.text));
  } catch {
    throw new Error("the answer is not Alertmanager's. Give its base URL.");
  }
}
