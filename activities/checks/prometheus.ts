import * as z from 'zod';
import type { Gate } from '../../core/fleet/model.js';
import { count } from '../../core/text.js';
import { type Answer, describeStatus, fetchEndpoint } from './endpoint.js';
import { mendQuery } from './promql.js';

const sample = z.tuple([z.number(), z.string()]).transform(([, value]) => Number(value));

const reply = z.object({
  status: z.literal('success'),
  warnings: z.array(z.string()).nullish(),
  isPartial: z.boolean().optional(),
  data: z.discriminatedUnion('resultType', [
    z.object({ resultType: z.literal('scalar'), result: sample }),
    z.object({ resultType: z.literal('vector'), result: z.array(z.object({ value: sample })) }),
  ]),
});

export function queryPrometheus(gate: Extract<Gate, { type: 'prometheus' }>, signal: AbortSignal): Promise<Answer> {
  // No run starts with an unsound query, but one that an earlier release began still has to finish.
  const query = mendQuery(gate.query);
  const { timeout } = gate;
  return fetchEndpoint(gate, { path: '/api/v1/query', query: { query }, read: true, timeout, signal });
}

/**
 * Why the condition does not hold, if so. It holds when the query returns samples and all of them are 1. Anything but
 * 0 and 1 is thrown as an error: a comparison without `bool` only drops the series that fail it, and would pass as
 * long as one of them was well.
 */
export function faultInSamples(answer: Answer): string | undefined {
  if (answer.status === 400 || answer.status === 422) throw new Error('its query was refused. Try it in Prometheus.');
  if (!answer.ok) throw new Error(describeStatus(answer));
  const values = valuesIn(answer.text);
  if (values.length === 0) throw new Error('its query returned no data. Check the metric and its labels.');
  if (values.some((value) => value !== 0 && value !== 1)) {
    throw new Error('its query returned something other than 0 or 1. Compare with bool, as in "errors < bool 5".');
  }
  const failing = values.filter((value) => value === 0).length;
  return failing > 0 ? `its query is 0 for ${failing} of ${count(values.length, 'sample')}.` : undefined;
}

function valuesIn(text: string): number[] {
  const { data, warnings, isPartial } = parseReply(text);
  // Servers that gather from several stores warn when one is down. Notes on the query's style are harmless.
  if (isPartial || warnings?.some((warning) => !warning.startsWith('PromQL info'))) {
    throw new Error('its query returned warnings, so data may be missing. Try it in Prometheus.');
  }
  return data.resultType === 'scalar' ? [data.result] : data.result.map(({ value }) => value);
}

function parseReply(text: string): z.output<typeof reply> {
  try {
    return reply.parse(JSON.parse(text));
  } catch {
    throw new Error('the answer is not an instant vector or a scalar from Prometheus. Check the URL and the query.');
  }
}
