// Microsoft Entra ID, as far as the client-credentials flow goes.
import { randomUUID } from 'node:crypto';
import type { AzureCloud } from './clouds.js';
import type { WireReply, WireRequest } from './wire.js';

export interface TokenRequest {
  host: string;
  scope: string;
}

export const CLIENT_ID = '5a4db0c5-0000-4000-8000-000000000001';
export const CLIENT_SECRET = 'sandbox-client-secret';
/** No real tenant spans clouds. This one does, so that one environment serves every scene. */
export const ROAMING_TENANT = 'sandbox.example';

/** A tenant that only this cloud knows. */
function tenantOf(cloud: AzureCloud): string {
  return `sandbox.${new URL(cloud.authority).host}`;
}

export class Login {
  readonly requests: TokenRequest[] = [];
  readonly #issued = new Map<string, AzureCloud>();

  answer(cloud: AzureCloud, { url, body }: WireRequest): WireReply {
    const [, tenant] = url.pathname.split('/');
    const base = `${url.origin}/${tenant}`;
    if (url.pathname.endsWith('/openid-configuration')) {
      const endpoints = {
        issuer: `${base}/v2.0`,
        authorization_endpoint: `${base}/oauth2/v2.0/authorize`,
        token_endpoint: `${base}/oauth2/v2.0/token`,
        jwks_uri: `${base}/discovery/v2.0/keys`,
      };
      return { status: 200, body: endpoints };
    }
    if (!url.pathname.endsWith('/token')) return refusal(404, 'AADSTS900144: The sandbox has no such endpoint.');
    return this.#issue(cloud, tenant, new URLSearchParams(body));
  }

  /** Whether a request carries a token that was issued for this cloud. */
  accepts(cloud: AzureCloud, { headers }: WireRequest): boolean {
    return this.#issued.get(String(headers.authorization)) === cloud;
  }

  #issue(cloud: AzureCloud, tenant: string | undefined, form: URLSearchParams): WireReply {
    const scope = form.get('scope') ?? '';
    this.requests.push({ host: new URL(cloud.authority).host, scope });
    if (tenant !== ROAMING_TENANT && tenant !== tenantOf(cloud)) {
      return refusal(400, 'AADSTS900382: Confidential Client is not supported in Cross Cloud request.');
    }
    if (form.get('client_secret') !== CLIENT_SECRET && !form.has('client_assertion')) {
      return refusal(401, 'AADSTS7000215: Invalid client secret provided.');
    }
    if (scope !== cloud.scope) return refusal(400, 'AADSTS500011: The resource principal was not found in the tenant.');
    const token = `sandbox-token-${randomUUID()}`;
    this.#issued.set(`Bearer ${token}`, cloud);
    return { status: 200, body: { token_type: 'Bearer', expires_in: 3600, access_token: token } };
  }
}

function refusal(status: number, description: string): WireReply {
  return { status, body: { error: 'invalid_request', error_description: `${description} Trace ID: ${randomUUID()}` } };
}
