import type { Client } from '@temporalio/client';
import { UsageError } from '../../core/errors.js';
import { connectClient, outsideTemporal, type TemporalSettings } from '../../worker/connection.js';

export type Environment = Record<string, string | undefined>;

/** A library starts no server behind its caller's back, so it needs an address. */
export async function openTemporal(env: Environment): Promise<{ temporal: TemporalSettings; client: Client }> {
  const temporal = outsideTemporal(env);
  if (!temporal) throw new UsageError('The library needs a Temporal server. Set TEMPORAL_ADDRESS or TEMPORAL_PROFILE.');
  return { temporal, client: await connectClient(temporal) };
}
