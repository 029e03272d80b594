// The way from this worker to Azure. The SDKs read only the process's own environment, so ours is applied by hand.
import { readFileSync } from 'node:fs';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import type { ComputeManagementClientOptionalParams } from '@azure/arm-compute';
import { SECOND } from '../../core/duration.js';
import { UsageError } from '../../core/errors.js';
import { RoutingAgent } from '../../core/routing-agent.js';

export type PolicyEntry = NonNullable<ComputeManagementClientOptionalParams['additionalPolicies']>[number];
export type Policy = PolicyEntry['policy'];
export type SdkRequest = Parameters<Policy['sendRequest']>[0];
export type SdkResponse = Awaited<ReturnType<Policy['sendRequest']>>;

const REQUEST_TIMEOUT = 30 * SECOND;

/**
 * Gives every request a time-out, the proxy and extra authorities of `env`, and a connection of its own: a
 * kept-alive one may turn out to be dead, and then nobody could tell whether a restart had arrived.
 */
export function routeOf(env: NodeJS.ProcessEnv): PolicyEntry {
  const agent = new RoutingAgent({ env, secureContext: trusting(env.NODE_EXTRA_CA_CERTS) });
  const sendRequest: Policy['sendRequest'] = (request, next) => {
    request.agent = agent;
    request.timeout ||= REQUEST_TIMEOUT;
    return next(request);
  };
  return { position: 'perRetry', policy: { name: 'slipwayRoute', sendRequest } };
}

function trusting(file: string | undefined): SecureContext | undefined {
  if (!file) return undefined;
  try {
    return createSecureContext({ ca: [...rootCertificates, readFileSync(file, 'utf8')] });
  } catch {
    throw new UsageError(`NODE_EXTRA_CA_CERTS names ${file}, which cannot be read. Correct or unset it.`);
  }
}
