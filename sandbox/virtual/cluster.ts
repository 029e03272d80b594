import type { KubeApi } from '../../kubernetes/api/client.js';
import { LOOPBACK } from '../../worker/programs/ports.js';
import { type AuditEntry, readAudit } from '../plane/audit.js';
import { ControlPlane } from '../plane/control-plane.js';
import { PlaneFiles } from '../plane/files.js';
import { scratchFolder } from '../scratch.js';
import { Guest } from './guest.js';
import { findGuestImage } from './image.js';
import { createBridge, networkCard, removeBridge, shareWithGuests } from './network.js';
import { type Accelerator, chooseAccelerator, startQemu } from './qemu.js';

/** A real Kubernetes control plane over virtual machines, each with a real kubelet. */
export interface VirtualCluster {
  readonly api: KubeApi;
  /** The path of a kubeconfig for the program under test. */
  readonly kubeconfig: string;
  readonly guests: Guest[];
  readonly accelerator: Accelerator;
  /** Everyone's writes, from the API server's audit log. */
  audit(): Promise<AuditEntry[]>;
  stop(): Promise<void>;
}

const FOR_REAL_KUBELETS = {
  // Nothing resolves the guests' names.
  'kube-apiserver': ['--kubelet-preferred-address-types=InternalIP'],
  // Real machines do not report their own loss. These are Kubernetes' defaults.
  'kube-controller-manager': ['--node-monitor-period=5s', '--node-monitor-grace-period=50s'],
};

/** Resolves when each guest's kubelet has been started. Its Node follows. */
export async function startVirtualCluster(names: string[]): Promise<VirtualCluster> {
  const cleanups: (() => void | Promise<void>)[] = [];
  const stop = async () => {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  };
  try {
    await createBridge();
    cleanups.push(removeBridge);
    const image = await findGuestImage();
    const accelerator = await chooseAccelerator(image);
    const guests = names.map((name, index) => {
      const card = networkCard(index);
      return new Guest(name, card, startQemu(image, accelerator, card));
    });
    cleanups.push(...guests.map((guest) => () => guest.stop()));

    const folder = await scratchFolder();
    const files = new PlaneFiles(folder.path);
    const plane = new ControlPlane(files, FOR_REAL_KUBELETS);
    cleanups.push(folder.remove, () => plane.stop());
    await plane.start(true);
    const shared = await shareWithGuests(Number(new URL(plane.url).port));
    cleanups.push(shared.close);

    const forKubelets = kubeletKubeconfig(shared.address, plane.tls.cert, files.token('kubelet'));
    await Promise.all(guests.map((guest) => guest.join(forKubelets)));
    const access = { server: plane.url, ca: plane.tls.cert, token: files.token('kubeconfig') };
    const audit = () => readAudit(files.path('audit.log'));
    return {
      api: plane.api('admin'),
      kubeconfig: files.kubeconfig('virtual', access),
      guests,
      accelerator,
      audit,
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

function kubeletKubeconfig(address: string, ca: string, token: string): object {
  const name = 'kubelet';
  const cluster = { server: `https://${address}`, 'tls-server-name': LOOPBACK, 'certificate-authority-data': btoa(ca) };
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{ name, cluster }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  };
}
