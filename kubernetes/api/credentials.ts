import { z } from 'zod';
import { MINUTE, SECOND } from '../../core/duration.js';
import { UnreachableError, UsageError } from '../../core/errors.js';
import { type ClusterAccess, type ExecPlugin, readCredentialFile } from './kubeconfig.js';

export interface Credential {
  authorization?: string;
  cert?: string;
  key?: string;
  renewAt: number;
}

const PLUGIN_TIMEOUT = MINUTE;
const RENEW_EARLY = 10 * SECOND;

const pluginOutput = z.object({
  status: z.object({
    token: z.string().optional(),
    clientCertificateData: z.string().optional(),
    clientKeyData: z.string().optional(),
    expirationTimestamp: z.string().nullish(),
  }),
});

/** Keeps one user's credential fresh for runs that last days. Concurrent requests share one renewal. */
export class Credentials {
  readonly #access: ClusterAccess;
  #cached?: Credential;
  #renewal?: Promise<Credential>;

  constructor(access: ClusterAccess) {
    this.#access = access;
  }

  async current(): Promise<Credential> {
    if (this.#cached && Date.now() < this.#cached.renewAt) return this.#cached;
    this.#renewal ??= obtain(this.#access).finally(() => {
      this.#renewal = undefined;
    });
    this.#cached = await this.#renewal;
    return this.#cached;
  }

  /** The server has rejected this one, whatever its expiry says. */
  reject(credential: Credential): void {
    if (this.#cached === credential) this.#cached = undefined;
  }
}

async function obtain(access: ClusterAccess): Promise<Credential> {
  const { user } = access;
  const read = (pem?: { data?: string; file?: string }) => pem?.data ?? (pem?.file && readCredentialFile(pem.file));
  const token = user.tokenFile ? readCredentialFile(user.tokenFile).trim() : user.token;
  const stored: Credential = {
    authorization: token ? `Bearer ${token}` : user.basic && `Basic ${user.basic}`,
    cert: read(user.cert),
    key: read(user.key),
    renewAt: Date.now() + MINUTE,
  };
  if (!user.exec || stored.authorization) return stored;

  const status = await runPlugin(user.exec, access);
  return {
    authorization: status.token && `Bearer ${status.token}`,
    cert: status.clientCertificateData ?? stored.cert,
    key: status.clientKeyData ?? stored.key,
    renewAt: status.expirationTimestamp ? Date.parse(status.expirationTimestamp) - RENEW_EARLY : Infinity,
  };
}

async function runPlugin(plugin: ExecPlugin, access: ClusterAccess): Promise<z.infer<typeof pluginOutput>['status']> {
  const cluster = {
    server: access.server,
    'certificate-authority-data': access.ca && Buffer.from(access.ca).toString('base64'),
    'insecure-skip-tls-verify': access.insecure,
    'tls-server-name': access.serverName,
    'proxy-url': access.proxyUrl,
  };
  const spec = { interactive: false, cluster: plugin.provideClusterInfo ? cluster : undefined };
  const info = JSON.stringify({ apiVersion: plugin.apiVersion, kind: 'ExecCredential', spec });
  const { execa } = await import('execa');
  const result = await execa(plugin.command, plugin.args, {
    env: { ...plugin.env, KUBERNETES_EXEC_INFO: info },
    timeout: PLUGIN_TIMEOUT,
    stdin: 'ignore',
    // As with kubectl, a login prompt must reach the person, and must not reach a workflow's history.
    stderr: 'inherit',
    reject: false,
  });

  const subject = `The kubeconfig's credential plugin ${plugin.command}`;
  if (result.code === 'ENOENT')
    throw new UsageError(`${subject} is not installed. ${plugin.installHint ?? 'Install it.'}`);
  if (result.failed) {
    const how = result.timedOut ? 'did not answer within a minute' : `exited with ${result.exitCode ?? result.code}`;
    throw new UnreachableError(`${subject} ${how}. Log in again, and check with kubectl get nodes.`);
  }
  try {
    return pluginOutput.parse(JSON.parse(result.stdout)).status;
  } catch {
    throw new UnreachableError(`${subject} printed no ExecCredential. Check with kubectl get nodes.`);
  }
}
