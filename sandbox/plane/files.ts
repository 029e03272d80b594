// What the control plane reads at its start: identities, keys and settings, all in one private folder.
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Everyone is an administrator. The names differ so that the audit log tells them apart. */
export const USERS = {
  /** Whoever holds the cluster's kubeconfig. */
  kubeconfig: 'slipway',
  /** The cluster's `api`. */
  admin: 'sandbox-admin',
  kubelet: 'sandbox-kubelet',
  controllers: 'system:kube-controller-manager',
  scheduler: 'system:kube-scheduler',
} as const;

export type Role = keyof typeof USERS;

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    { level: 'None', users: ['system:apiserver'] },
    { level: 'None', users: [USERS.kubelet], resources: [{ group: 'coordination.k8s.io' }] },
    // These are questions, although they are sent as writes.
    { level: 'None', resources: [{ group: 'authorization.k8s.io' }, { group: 'authentication.k8s.io' }] },
    { level: 'Request', verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'] },
  ],
};

export class PlaneFiles {
  readonly #folder: string;
  readonly #secret = randomBytes(16).toString('hex');

  constructor(folder: string) {
    this.#folder = folder;
  }

  path(name: string): string {
    return join(this.#folder, name);
  }

  write(name: string, content: string | object): string {
    writeFileSync(this.path(name), typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o600 });
    return this.path(name);
  }

  token(role: Role): string {
    return `${role}-${this.#secret}`;
  }

  tokenFile(): string {
    const roles = Object.keys(USERS) as Role[];
    const lines = roles.map((role) => `${this.token(role)},${USERS[role]},${role},system:masters\n`);
    return this.write('tokens.csv', lines.join(''));
  }

  signingKey(): string {
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    return this.write('service-accounts.key', privateKey.export({ type: 'sec1', format: 'pem' }).toString());
  }

  auditPolicy(): string {
    return this.write('audit-policy.json', AUDIT_POLICY);
  }

  kubeconfig(context: string, access: { server: string; ca: string; token: string }): string {
    const cluster = { server: access.server, 'certificate-authority-data': Buffer.from(access.ca).toString('base64') };
    return this.write(`kubeconfig-${randomBytes(4).toString('hex')}`, {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': context,
      clusters: [{ name: context, cluster }],
      users: [{ name: context, user: { token: access.token } }],
      contexts: [{ name: context, context: { cluster: context, user: context } }],
    });
  }

  schedulerConfig(kubeconfig: string): string {
    return this.write('scheduler.json', {
      apiVersion: 'kubescheduler.config.k8s.io/v1',
      kind: 'KubeSchedulerConfiguration',
      clientConnection: { kubeconfig, qps: 1000, burst: 2000 },
      leaderElection: { leaderElect: false },
      podInitialBackoffSeconds: 1,
      podMaxBackoffSeconds: 1,
      // A preferred node outweighs spreading, so that a pod can be placed without being pinned.
      profiles: [{ plugins: { score: { enabled: [{ name: 'NodeAffinity', weight: 20 }] } } }],
    });
  }
}
