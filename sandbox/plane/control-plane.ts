import { readFileSync } from 'node:fs';
import type { Pod, PodDisruptionBudget } from '../../core/objects/kinds.js';
import { KubeApi } from '../../kubernetes/api/client.js';
import type { ProgramName } from '../../worker/programs/catalog.js';
import { findProgram } from '../../worker/programs/find.js';
import { freePort, LOOPBACK } from '../../worker/programs/ports.js';
import { type RunningProcess, startProcess } from '../../worker/programs/process.js';
import { createPdb, createPod } from '../workloads.js';
import type { PlaneFiles, Role } from './files.js';
import { apiServerFlags, controllerManagerFlags, etcdFlags } from './flags.js';
import { Store } from './store.js';

type Flags = Partial<Record<ProgramName, string[]>>;

/** Real etcd and kube-apiserver, and optionally the controller manager and the scheduler. */
export class ControlPlane {
  etcdUrl = '';
  readonly #files: PlaneFiles;
  readonly #overrides: Flags;
  readonly #processes = new Map<ProgramName, RunningProcess>();
  readonly #clients = new Map<Role, KubeApi>();
  #store?: Store;
  #port = 0;
  #apiServerFlags: string[] = [];

  /** `overrides` come last on each server's command line. */
  constructor(files: PlaneFiles, overrides: Flags = {}) {
    this.#files = files;
    this.#overrides = overrides;
  }

  get url(): string {
    return `https://${LOOPBACK}:${this.#port}`;
  }

  /** The API server's self-signed certificate, which is also what its clients trust, and its key. */
  get tls(): { cert: string; key: string } {
    const read = (name: string) => readFileSync(this.#files.path(`tls/${name}`), 'utf8');
    return { cert: read('apiserver.crt'), key: read('apiserver.key') };
  }

  api(role: Role): KubeApi {
    const api = this.#clients.get(role) ?? this.connect(this.#files.token(role));
    this.#clients.set(role, api);
    return api;
  }

  /** A new client, for the caller to close. */
  connect(token: string): KubeApi {
    return new KubeApi({ server: this.url, ca: this.tls.cert, user: { token } });
  }

  async start(controllers: boolean): Promise<void> {
    const etcdUrl = `http://${LOOPBACK}:${await freePort()}`;
    this.etcdUrl = etcdUrl;
    const store = new Store(etcdUrl);
    const etcd = await this.#run('etcd', etcdFlags(this.#files, etcdUrl, `http://${LOOPBACK}:${await freePort()}`));
    await etcd.ready(() => store.isHealthy());
    this.#port = await freePort();
    this.#apiServerFlags = apiServerFlags(this.#files, this.#port, etcdUrl, controllers);
    await this.#startApiServer();
    await store.markEmpty();
    this.#store = store;
    if (controllers) await this.#startControllers();
  }

  async restartApiServer(): Promise<void> {
    await this.#processes.get('kube-apiserver')?.stop(0);
    await this.#startApiServer();
  }

  /** Deletes every object that a new cluster does not have. */
  async wipe(): Promise<void> {
    await this.#store?.wipe();
  }

  async stop(): Promise<void> {
    for (const api of this.#clients.values()) api.close();
    await Promise.all([...this.#processes.values()].map((running) => running.stop(0)));
  }

  async #startApiServer(): Promise<void> {
    const server = await this.#run('kube-apiserver', this.#apiServerFlags);
    await server.ready(async () => {
      const api = this.connect(this.#files.token('admin'));
      try {
        await api.get('/api/v1/namespaces/default');
        await api.get('/api/v1/namespaces/kube-node-lease');
        // Its answer is "ok", which is not JSON; a server that is not ready answers with an error status instead.
        return await api.get('/readyz').then(Boolean, (error) => error instanceof SyntaxError);
      } finally {
        api.close();
      }
    });
  }

  async #startControllers(): Promise<void> {
    const kubeconfig = (role: Role) =>
      this.#files.kubeconfig(role, { server: this.url, ca: this.tls.cert, token: this.#files.token(role) });
    const manager = await this.#run('kube-controller-manager', controllerManagerFlags(kubeconfig('controllers')));
    const config = this.#files.schedulerConfig(kubeconfig('scheduler'));
    const scheduler = await this.#run('kube-scheduler', [`--config=${config}`, '--secure-port=0']);

    // They serve no health check here. Each is ready once it has acted on an object.
    const api = this.api('admin');
    await createPdb({ api }, 'probe', { minAvailable: 1, wait: false });
    await createPod({ api }, 'probe', { wait: false });
    const budget = () => api.get<PodDisruptionBudget>('/apis/policy/v1/namespaces/default/poddisruptionbudgets/probe');
    const pod = () => api.get<Pod>('/api/v1/namespaces/default/pods/probe');
    await manager.ready(async () => Boolean((await budget()).status?.observedGeneration));
    await scheduler.ready(async () => Boolean((await pod()).status?.conditions));
    await this.wipe();
  }

  async #run(name: ProgramName, flags: string[]): Promise<RunningProcess> {
    const { GOGC = '200', GOMAXPROCS } = process.env;
    // With an environment of their own, the servers see none of the user's kubeconfig, credentials or proxies.
    const env = { HOME: this.#files.path('.'), GOGC, GOMAXPROCS };
    const running = startProcess(await findProgram(name), [...flags, ...(this.#overrides[name] ?? [])], { env });
    this.#processes.set(name, running);
    return running;
  }
}
