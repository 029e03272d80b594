import type { AccessToken, TokenCredential } from '@azure/identity';
import { MINUTE } from '../../core/duration.js';
import { UsageError } from '../../core/errors.js';
import { SharedReads } from '../shared-reads.js';
import type { ChosenCloud } from './cloud.js';
import { signInError } from './errors.js';
import type { PolicyEntry } from './route.js';

const RENEW_BEFORE = 5 * MINUTE;
/** An identity lives in one cloud, so a worker that serves two needs a set of variables for each. */
const OWN_PREFIXES = new Map([
  ['AzureCloud', 'AZURE_PUBLIC'],
  ['AzureUSGovernment', 'AZURE_USGOVERNMENT'],
  ['AzureChinaCloud', 'AZURE_CHINA'],
]);
/** The SDK's chain reads these by itself, whichever cloud it is signing in to. */
const SHARED_SECRETS = ['AZURE_CLIENT_SECRET', 'AZURE_CLIENT_CERTIFICATE_PATH', 'AZURE_PASSWORD'];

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
    const own = OWN_PREFIXES.get(this.#chosen.cloud.name);
    const prefix = own && this.#env[`${own}_CLIENT_ID`] ? own : 'AZURE';
    const [tenantId, clientId, secret] = ['TENANT_ID', 'CLIENT_ID', 'CLIENT_SECRET'].map(
      (name) => this.#env[`${prefix}_${name}`] || undefined,
    );
    // Instance discovery would ask the public cloud about an authority that it does not know.
    const options = {
      authorityHost: this.#chosen.cloud.authority,
      disableInstanceDiscovery: true,
      additionalPolicies: [route],
    };
    const shared = prefix === 'AZURE' || secret ? undefined : SHARED_SECRETS.find((name) => this.#env[name]);
    if (shared) {
      throw new UsageError(
        `${shared} belongs to another identity than ${prefix}_CLIENT_ID, and would be sent to ${options.authorityHost}. ` +
          `Set ${prefix}_CLIENT_SECRET, or move the other identity to its own cloud's variables.`,
      );
    }
    if (!secret) return new DefaultAzureCredential({ ...options, tenantId, managedIdentityClientId: clientId });
    if (tenantId && clientId) return new ClientSecretCredential(tenantId, clientId, secret, options);
    throw new UsageError(
      `${prefix}_CLIENT_SECRET is set without ${prefix}_TENANT_ID and ${prefix}_CLIENT_ID. Set all three, or none.`,
    );
  }
}
