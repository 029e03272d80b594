import { Client, Connection, isGrpcServiceError } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import type { NativeConnectionOptions } from '@temporalio/worker';
import { SECOND } from '../core/duration.js';
import { messageOf, UnreachableError, UsageError } from '../core/errors.js';

export interface TemporalSettings {
  connection: Pick<NativeConnectionOptions, 'tls' | 'apiKey' | 'metadata'> & { address: string };
  namespace: string;
}

const GRPC = { deadlineExceeded: 4, notFound: 5, permissionDenied: 7, unavailable: 14, unauthenticated: 16 };

/** Temporal's own variables and profiles. With no address there is no outside server, and the embedded one serves. */
export function outsideTemporal(env: NodeJS.ProcessEnv): TemporalSettings | undefined {
  let config: ReturnType<typeof loadClientConnectConfig>;
  try {
    config = loadClientConnectConfig({ overrideEnvVars: env as Record<string, string> });
  } catch (error) {
    throw new UsageError(
      `The Temporal settings cannot be read: ${messageOf(error)}. Check TEMPORAL_PROFILE and its file.`,
    );
  }
  const { connectionOptions, namespace } = config;
  const { address, apiKey, tls } = connectionOptions;
  if (address) return { connection: { ...connectionOptions, address }, namespace: namespace || 'default' };
  if (!apiKey && !tls && (!namespace || namespace === 'default')) return undefined;
  throw new UsageError(
    'Temporal has a namespace, key or TLS set, but no address. Set TEMPORAL_ADDRESS, or unset the rest.',
  );
}

export async function connectClient(settings: TemporalSettings): Promise<Client> {
  const { connection: options, namespace } = settings;
  const connection = Connection.lazy({ ...options, connectTimeout: '5s' });
  try {
    await connection.ensureConnected();
    await connection.workflowService.describeNamespace({ namespace });
    return new Client({ connection, namespace });
  } catch (error) {
    await connection.close();
    if (isGrpcServiceError(error) && error.code === GRPC.notFound) {
      throw new UsageError(`Temporal at ${options.address} has no namespace "${namespace}". Check TEMPORAL_NAMESPACE.`);
    }
    throw new UnreachableError(
      `Cannot reach Temporal at ${options.address} (${messageOf(error)}). Check TEMPORAL_ADDRESS, and the TLS or API key settings.`,
    );
  }
}

/** Whether Temporal answers just now, and accepts these credentials. */
export function answers(client: Client): Promise<boolean> {
  const ask = () => client.workflowService.describeNamespace({ namespace: client.options.namespace });
  return client.withDeadline(Date.now() + 3 * SECOND, ask).then(
    () => true,
    () => false,
  );
}

/** Whether Temporal is away or will not have us, as opposed to refusing one request. */
export function isTemporalAway(error: unknown): boolean {
  if (isGrpcServiceError(error)) return error.code !== GRPC.notFound && Object.values(GRPC).includes(error.code);
  return error instanceof Error && isTemporalAway(error.cause);
}
