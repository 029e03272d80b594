// A web shop on virtual machines: a server on each, under a PDB and behind HAProxy, and an agent beside it.
import { MINUTE } from '../../core/duration.js';
import type { Pod } from '../../core/objects/kinds.js';
import { isDeleting, isReady } from '../../core/objects/nodes.js';
import { type Haproxy, startHaproxy } from '../../sandbox/haproxy/index.js';
import { startTraffic } from '../../sandbox/traffic.js';
import type { VirtualCluster } from '../../sandbox/virtual/cluster.js';
import type { Guest } from '../../sandbox/virtual/guest.js';
import { CONTAINER_IMAGE } from '../../sandbox/virtual/image.js';
import { createDaemonSet, createDeployment, createPdb } from '../../sandbox/workloads.js';
import { eventually } from '../support/eventually.js';

/** For an emulated processor on a busy host. */
export const PATIENTLY = { timeout: 15 * MINUTE, pause: 1000 };

const PORT = 8080;
const SERVER = `
  mkdir -p /www/cgi-bin
  hostname > /www/index.html
  printf '%s\\n' '#!/bin/sh' 'sleep 5' 'echo Content-Type: text/plain' echo hostname > /www/cgi-bin/slow
  chmod +x /www/cgi-bin/slow
  trap exit TERM
  httpd -f -p ${PORT} -h /www & wait`;

export async function openShop(cluster: VirtualCluster): Promise<Haproxy> {
  const web = {
    name: 'web',
    image: CONTAINER_IMAGE,
    command: ['sh', '-ec', SERVER],
    // The port is the node's own, which keeps the pods on separate nodes.
    ports: [{ containerPort: PORT }],
    readinessProbe: { httpGet: { port: PORT }, periodSeconds: 5, timeoutSeconds: 30 },
  };
  const agent = { name: 'agent', image: CONTAINER_IMAGE };
  const replicas = cluster.guests.length;
  await createDeployment(cluster, 'shop/web', {
    replicas,
    wait: false,
    spec: { hostNetwork: true, containers: [web] },
  });
  await createPdb(cluster, 'shop/web', { maxUnavailable: 1 });
  await createDaemonSet(cluster, 'shop/agent', {
    wait: false,
    spec: { priorityClassName: 'system-node-critical', containers: [agent] },
  });
  const servers = cluster.guests.map(({ name, address }) => `server ${name} ${address}:${PORT} check inter 2s`);
  return startHaproxy({ web: ['balance roundrobin', 'option httpchk GET /', 'timeout check 30s', ...servers] });
}

/** The apps that Kubernetes takes to be ready on a guest. */
export async function readyOn({ api }: VirtualCluster, { name }: Guest) {
  const pods = await api.list<Pod>('/api/v1/namespaces/shop/pods', { fieldSelector: `spec.nodeName=${name}` });
  return pods
    .filter((pod) => isReady(pod) && !isDeleting(pod))
    .map((pod) => pod.metadata.labels?.app)
    .sort();
}

export async function untilServing(cluster: VirtualCluster, haproxy: Haproxy, guest: Guest) {
  const isServing = async () =>
    (await haproxy.stat(`web/${guest.name}`)).status === 'UP' && (await readyOn(cluster, guest)).length === 2;
  await eventually(isServing, { ...PATIENTLY, what: `${guest.name} to serve` });
}

/** The guests that answer a few requests through HAProxy. */
export async function whoAnswers(haproxy: Haproxy) {
  const names = new Set<string>();
  for (let request = 0; request < 4; request++) names.add((await (await fetch(haproxy.url('web'))).text()).trim());
  return [...names].sort();
}

/** Two clients of quick requests, and four whose requests take five seconds each. */
export function startCustomers(haproxy: Haproxy) {
  const start = (count: number, path: string) =>
    Array.from({ length: count }, () => startTraffic(haproxy.url('web') + path, 500, MINUTE));
  const [quick, slow] = [start(2, '/'), start(4, '/cgi-bin/slow')];
  const all = [...quick, ...slow];
  const sum = (clients: typeof all, count: 'sent' | 'failed') =>
    clients.reduce((total, { counts }) => total + counts[count], 0);
  return {
    async stop() {
      await Promise.all(all.map((client) => client.stop()));
      const failures = all.flatMap((client) => client.failures);
      return { sent: sum(all, 'sent'), slow: sum(slow, 'sent'), failed: sum(all, 'failed'), failures };
    },
  };
}
