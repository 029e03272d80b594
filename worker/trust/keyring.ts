import { randomBytes } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import * as z from 'zod';
import { UsageError } from '../../core/errors.js';
import { connectClient } from '../connection.js';
import { readRecord, writeRecord } from '../state-folder.js';
import { fingerprintOf, type Keyring } from './codec.js';

const keyringSchema = z.object({
  key: z.string().min(32),
  payloads: z.record(z.string(), z.array(z.string())),
  executions: z.array(z.string()),
});

/** Makes the key on first use, and then takes on trust what a database from before it holds. Call it under the lock. */
export async function openKeyring(folder: string, address: string, hasPast: boolean): Promise<Keyring> {
  const path = join(folder, 'key.json');
  if (!existsSync(path)) {
    const past = hasPast ? await readPast(address) : { payloads: {}, executions: [] };
    writeRecord(path, { key: randomBytes(32).toString('hex'), ...past });
  }
  const { uid } = statSync(path);
  const keyring = uid === (process.getuid?.() ?? uid) ? readRecord(path, keyringSchema) : undefined;
  if (keyring) return keyring;
  throw new UsageError(
    `${path} is damaged, or another user's. Remove it, or set SLIPWAY_STATE_DIR to a folder of your own.`,
  );
}

async function readPast(address: string): Promise<Omit<Keyring, 'key'>> {
  const client = await connectClient({ connection: { address }, namespace: 'default' });
  const past: Omit<Keyring, 'key'> = { payloads: {}, executions: [] };
  const adopt = (workflowId: string, record: unknown) => {
    for (const fingerprint of payloadsIn(record).map(fingerprintOf))
      past.payloads[fingerprint] = [...new Set([...(past.payloads[fingerprint] ?? []), workflowId])];
  };
  try {
    for await (const { workflowId, runId, closeTime, raw } of client.workflow.list()) {
      adopt(workflowId, raw);
      if (closeTime) continue;
      const handle = client.workflow.getHandle(workflowId, runId);
      const history = await handle.fetchHistory();
      adopt(workflowId, [history, (await handle.describe()).raw]);
      past.executions.push(
        history.events?.[0]?.workflowExecutionStartedEventAttributes?.originalExecutionRunId ?? runId,
      );
    }
    for await (const { scheduleId } of client.schedule.list()) adopt(scheduleId, await scheduleOf(client, scheduleId));
    return past;
  } finally {
    await client.connection.close();
  }
}

function scheduleOf({ workflowService, options }: Client, scheduleId: string): Promise<unknown> {
  return workflowService.describeSchedule({ namespace: options.namespace, scheduleId });
}

function payloadsIn(value: unknown): Payload[] {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return [];
  return (value as Payload).metadata?.encoding ? [value] : Object.values(value).flatMap(payloadsIn);
}
