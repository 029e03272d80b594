const GROUPS = {
  configmaps: 'api/v1',
  events: 'api/v1',
  namespaces: 'api/v1',
  nodes: 'api/v1',
  persistentvolumeclaims: 'api/v1',
  persistentvolumes: 'api/v1',
  pods: 'api/v1',
  services: 'api/v1',
  daemonsets: 'apis/apps/v1',
  deployments: 'apis/apps/v1',
  statefulsets: 'apis/apps/v1',
  jobs: 'apis/batch/v1',
  mutatingwebhookconfigurations: 'apis/admissionregistration.k8s.io/v1',
  validatingwebhookconfigurations: 'apis/admissionregistration.k8s.io/v1',
  horizontalpodautoscalers: 'apis/autoscaling/v2',
  poddisruptionbudgets: 'apis/policy/v1',
  selfsubjectaccessreviews: 'apis/authorization.k8s.io/v1',
  volumeattachments: 'apis/storage.k8s.io/v1',
} as const;

export type Resource = keyof typeof GROUPS;

/** The path of a collection, or with `name` of one object in it. */
export function pathOf(resource: Resource, { namespace, name }: { namespace?: string; name?: string } = {}): string {
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `/${GROUPS[resource]}${scope}/${resource}${name === undefined ? '' : `/${encodeURIComponent(name)}`}`;
}

export function nodePath(name: string): string {
  return pathOf('nodes', { name });
}
