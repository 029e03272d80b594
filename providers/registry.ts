import type { Cluster, ProviderSettings } from '../core/fleet/model.js';
import type { Node } from '../core/objects/kinds.js';
import type { Reason } from '../core/plan/model.js';
import type { KubeApi } from '../kubernetes/api/client.js';
import type { TerminationQueue } from './aws/terminations.js';
import type { Provider } from './provider.js';

/** The cluster's own setting, or else what the node's provider ID shows. */
export function providerSettingsFor(cluster: Cluster, node: Node): ProviderSettings | undefined {
  if (cluster.provider) return cluster.provider;
  const id = node.spec.providerID ?? '';
  if (/^(aws:|i-[0-9a-f]+$)/.test(id)) return { type: 'aws' };
  return id.startsWith('azure:') ? { type: 'azure' } : undefined;
}

export function noProvider(node: string): Reason {
  return {
    code: 'no-provider',
    subject: node,
    message: `${node}: its provider ID names neither AWS nor Azure, so Slipway has no way to reboot it.`,
    remedy: 'Set provider.type in the fleet file to aws, azure, pod or command, or with no file pass --provider pod.',
    permanent: true,
  };
}

export async function loadTerminationQueue(
  { provider }: Cluster,
  env: NodeJS.ProcessEnv,
): Promise<TerminationQueue | undefined> {
  if (provider?.type !== 'aws' || !provider.terminationQueue) return undefined;
  return (await import('./aws/terminations.js')).terminationQueue(provider, env);
}

/** Each cloud's SDK takes up to a second to import, so only the one in use is loaded. */
export async function loadProvider(
  settings: ProviderSettings,
  context: { cluster: string; api: KubeApi; env: NodeJS.ProcessEnv },
): Promise<Provider> {
  switch (settings.type) {
    case 'aws':
      return (await import('./aws/index.js')).awsProvider(settings, context.env);
    case 'azure':
      return (await import('./azure/index.js')).azureProvider(settings, context.env);
    case 'pod':
      return (await import('./pod/index.js')).podProvider(settings, context.api);
    case 'command':
      return (await import('./command/index.js')).commandProvider(settings, context.cluster);
  }
}
