// A real admission webhook on loopback.
import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import type { KubeApi } from '../../kubernetes/api/client.js';
import { waitFor } from '../../sandbox/wait.js';
import { certify } from './network.js';

export interface WebhookOptions {
  kind: 'mutating' | 'validating';
  rule: { operations: string[]; resources: string[] };
  /** A Service in `default` that leads to loopback. With none, the webhook has a URL. */
  service?: string;
  answer(object): Promise<{ isDown?: boolean; patch?: object[] }>;
}

/** Returns the way to remove it. */
export async function startWebhook(api: KubeApi, { kind, rule, service, answer }: WebhookOptions) {
  const authority = await certify('authority');
  const identity = await certify('webhook', authority, ['127.0.0.1', `${service}.default.svc`]);
  const server = createServer(identity, async (incoming, outgoing) => {
    const { request, ...review } = await json(incoming);
    const { isDown, patch } = await answer(request.object);
    if (isDown) return outgoing.destroy();
    const change = patch && { patchType: 'JSONPatch', patch: btoa(JSON.stringify(patch)) };
    outgoing.setHeader('content-type', 'application/json');
    outgoing.end(JSON.stringify({ ...review, response: { uid: request.uid, allowed: true, ...change } }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();

  const address = service
    ? { service: { namespace: 'default', name: service, port } }
    : { url: `https://127.0.0.1:${port}` };
  const webhook = {
    name: 'webhook.example.com',
    clientConfig: { ...address, caBundle: btoa(authority.cert) },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], ...rule }],
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  };
  const path = `/apis/admissionregistration.k8s.io/v1/${kind}webhookconfigurations`;
  await api.create(path, { metadata: { name: 'webhook' }, webhooks: [webhook] });
  return async () => {
    await api.delete(`${path}/webhook`);
    server.close().closeAllConnections();
  };
}

/** On a template: the CPU request that `startResizer` gives its pods. */
export const RESIZE = 'example.com/cpu';

/** Rewrites requests as a vertical autoscaler does, and returns once the API server asks it. */
export async function startResizer(api: KubeApi) {
  const stop = await startWebhook(api, {
    kind: 'mutating',
    rule: { operations: ['CREATE'], resources: ['pods'] },
    async answer({ metadata }) {
      const value = metadata.annotations?.[RESIZE];
      return { patch: value && [{ op: 'add', path: '/spec/containers/0/resources/requests/cpu', value }] };
    },
  });
  const trial = {
    metadata: { name: 'trial', annotations: { [RESIZE]: '7m' } },
    spec: { containers: [{ name: 'main', image: 'app', resources: { requests: { cpu: '1' } } }] },
  };
  const admit = () => api.create('/api/v1/namespaces/default/pods?dryRun=All', trial).catch(() => ({}));
  await waitFor('the webhook to be asked', admit, ({ spec }) => spec?.containers[0].resources.requests.cpu === '7m');
  return stop;
}
