import type { AccessToken, TokenCredential } from '@azure/identity';
import type { ChosenCloud } from '../../core/azure-cloud.js';
import { MINUTE } from '../../core/duration.js';
import { UsageError } from '../../core/errors.js';
import { signInError } from './errors.js';
import type { PolicyEntry } from './route.js';
import { SharedReads } from './shared-reads.js';

const RENEW_BEFORE = 5 * MINUTE;

/** Tokens from one cloud's authority, for that cloud's scope and no other. */
export class SignIn {
  readonly #chosen: ChosenCloud;
  readonly #env: NodeJS.ProcessEnv;
  readonly #renewals = new SharedReads<AccessToken>();
  #credential?: TokenCredential;
  #token?: AccessToken;
  #hasWorked = false;

  constructor(chosen: ChosenCloud, env: NodeJS.ProcessEnv) {
    this.#chosen = chosen;
    this.#env = env;
  }

  async token(route: PolicyEntry, signal: AbortSignal): Promise<AccessToken> {
    if (this.#token && this.#token.expiresOnTimestamp - Date.now() > RENEW_BEFORE) return this.#token;
    this.#token = await this.#renewals.read('token', { maxAge: MINUTE, signal }, () => this.#renew(route));
    return this.#token;
  }

  async #renew(route: PolicyEntry): Promise<AccessToken> {
    try {
      this.#credential ??= await this.#createCredential(route);
      const token = await this.#credential.getToken(this.#chosen.cloud.scope);
      if (!token) throw new Error('No token');
      this.#hasWorked = true;
      return token;
    } catch (error) {
      throw error instanceof UsageError ? error : signInError(error, this.#chosen, this.#hasWorked);
    }
  }

  async #createCredential(route: PolicyEntry): Promise<TokenCredential> {
    const { ClientSecretCredential, DefaultAzureCredential } = await import('@azure/identity');
    const { AZURE_TENANT_ID: tenant, AZURE_CLIENT_ID: client, AZURE_CLIENT_SECRET: secret } = this.#env;
    // Instance discovery would ask the public cloud about an authority that it does not know.
    const options = {
      authorityHost: this.#chosen.cloud.authority,
      disableInstanceDiscovery: true,
      additionalPolicies: [route],
    };
    if (!secret) return new DefaultAzureCredential(options);
    if (tenant && client) return new ClientSecretCredential(tenant, client, secret, options);
    throw new UsageError(
      'AZURE_CLIENT_SECRET is set without AZURE_TENANT_ID and AZURE_CLIENT_ID. Set all three, or none.',
    );
  }
}
