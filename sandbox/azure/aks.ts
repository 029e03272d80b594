// An AKS cluster's upgrades and its planned maintenance, by the rules in AKS's documentation.
import * as z from 'zod';
import { compareVersions, fulfils } from '../../core/upgrade/versions.js';
import type { ManagedSite } from '../platform-drain.js';
import { AgentPool, OLD_KUBERNETES } from './agent-pool.js';
import type { AzurePool } from './pool.js';
import { fault, type Route, unlessChanged, type WireReply, type WireRequest } from './wire.js';

export const NEW_IMAGE = 'AKSUbuntu-2204gen2containerd-202612.08.0';

const AKS = 'Microsoft.ContainerService/managedClusters';
const CONFIGURATIONS = ['default', 'aksManagedAutoUpgradeSchedule', 'aksManagedNodeOSUpgradeSchedule'];
const interval = z.int().min(1);
const dayOfWeek = z.enum(['Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday']);
const weekIndex = z.enum(['First', 'Second', 'Third', 'Fourth', 'Last']);
const WINDOW = z.strictObject({
  schedule: z.union([
    z.strictObject({ daily: z.strictObject({ intervalDays: interval }) }),
    z.strictObject({ weekly: z.strictObject({ intervalWeeks: interval, dayOfWeek }) }),
    z.strictObject({ absoluteMonthly: z.strictObject({ intervalMonths: interval, dayOfMonth: interval }) }),
    z.strictObject({ relativeMonthly: z.strictObject({ intervalMonths: interval, weekIndex, dayOfWeek }) }),
  ]),
  durationHours: z.int().min(4).max(24),
  startTime: z.string().regex(/^([01]\d|2[0-3]):[0-5]\d$/),
  utcOffset: z
    .string()
    .regex(/^[+-]\d\d:\d\d$/)
    .default('+00:00'),
  startDate: z.iso.date().optional(),
  notAllowedDates: z.array(z.strictObject({ start: z.iso.date(), end: z.iso.date() })).optional(),
});

export class AksCluster {
  readonly pools: AgentPool[];
  /** The properties of each maintenance configuration, by its name. */
  readonly maintenance: Map<string, { maintenanceWindow?: z.infer<typeof WINDOW>; timeInWeek?: object[] }> = new Map();
  controlPlane: string = OLD_KUBERNETES;
  /** Those that the region has. A pool is offered the ones between its own and the control plane's. */
  versions: string[] = [OLD_KUBERNETES, '1.33.6', '1.34.1', '1.34.2'];
  latestImage: string = NEW_IMAGE;
  forceUpgradeUntil?: string;
  readonly #home: AzurePool;

  /** `home` gives it its place in Azure, and has no machines of its own. */
  constructor(home: AzurePool, site: ManagedSite, sizes: Record<string, number>) {
    this.#home = home;
    this.pools = Object.entries(sizes).map(([name, count]) => new AgentPool(home, site, name, count));
  }

  pool(name = 'system'): AgentPool {
    return this.pools.find((pool) => pool.name === name) as AgentPool;
  }

  routes(): Route[] {
    const { subscription, name, region } = this.#home.identity;
    const id = `/subscriptions/${subscription}/resourcegroups/${name}/providers/${AKS}/${name}`;
    const route = (method: string, path: string, action: string, answer: Route['answer']): Route => ({
      ...{ method, path: id + path, action: `${AKS}/${action}`, answer },
    });
    const until = this.forceUpgradeUntil;
    const properties = {
      provisioningState: 'Succeeded',
      currentKubernetesVersion: this.controlPlane,
      nodeResourceGroup: this.#home.group,
      upgradeSettings: until && { overrideSettings: { forceUpgrade: true, until } },
    };
    return [
      route('GET', '', 'read', () => ({ status: 200, body: { id, name, location: region, properties } })),
      route('GET', '/agentPools', 'agentPools/read', () => ({ status: 200, items: this.pools.map(resourceOf) })),
      route('GET', '/maintenanceConfigurations', 'maintenanceConfigurations/read', () => ({
        status: 200,
        items: [...this.maintenance].map(([name, properties]) => ({ id: name, name, properties })),
      })),
      ...CONFIGURATIONS.map((name) =>
        route('PUT', `/maintenanceConfigurations/${name}`, 'maintenanceConfigurations/write', (request) =>
          this.#configure(name, request),
        ),
      ),
      ...this.pools.flatMap((pool) => {
        const path = `/agentPools/${pool.name}`;
        return [
          route('GET', path, 'agentPools/read', () => ({ status: 200, body: resourceOf(pool) })),
          route('GET', `${path}/upgradeProfiles/default`, 'agentPools/upgradeProfiles/read', () => this.#profile(pool)),
          route('PUT', path, 'agentPools/write', (request) => this.#write(pool, request)),
          route('POST', `${path}/upgradeNodeImageVersion`, 'agentPools/upgradeNodeImageVersion/action', () => {
            const work = () => pool.upgrade(this.latestImage, pool.orchestratorVersion, 'UpgradingNodeImageVersion');
            return unlessBusy(pool) ?? { status: 202, work };
          }),
          route('POST', `${path}/abort`, 'agentPools/abort/action', () =>
            pool.isBusy
              ? { status: 202, work: async () => pool.abort() }
              : fault(409, 'OperationNotAllowed', 'Too late.'),
          ),
        ];
      }),
    ];
  }

  #offeredTo({ kubernetes }: AgentPool): string[] {
    return this.versions.filter(
      (it) => compareVersions(it, kubernetes) > 0 && compareVersions(it, this.controlPlane) <= 0,
    );
  }

  #profile(pool: AgentPool): WireReply {
    const upgrades = this.#offeredTo(pool).map((kubernetesVersion) => ({ kubernetesVersion }));
    const properties = {
      ...{ kubernetesVersion: pool.kubernetes, osType: 'Linux', latestNodeImageVersion: this.latestImage },
      upgrades: upgrades.length > 0 ? upgrades : null,
    };
    return { status: 200, body: { id: 'default', properties } };
  }

  #write(pool: AgentPool, request: WireRequest): WireReply {
    const { properties } = JSON.parse(request.body);
    const lost = Object.keys(pool.settings).find((setting) => !(setting in properties));
    if (lost) return fault(400, 'PropertyChangeNotAllowed', `The request would reset ${lost}.`);
    if ('nodeImageVersion' in properties)
      return fault(400, 'InvalidParameter', 'There is no such image to roll back to.');
    const refusal = unlessChanged(request, pool.eTag) ?? unlessBusy(pool);
    if (refusal) return refusal;
    const wish = properties.orchestratorVersion ?? pool.orchestratorVersion;
    const isSame = fulfils(pool.kubernetes, wish);
    const version = isSame ? pool.kubernetes : this.#offeredTo(pool).findLast((it) => fulfils(it, wish));
    if (!version) return fault(400, 'NodePoolMcVersionIncompatible', `Version ${wish} is not allowed for this pool.`);
    const isIdle = isSame && pool.provisioningState === 'Succeeded';
    const work = async () => (isIdle ? undefined : pool.upgrade(this.latestImage, version, 'Upgrading'));
    return { status: 200, body: resourceOf(pool), work };
  }

  #configure(name: string, request: WireRequest): WireReply {
    const { data: window, error } = WINDOW.safeParse(JSON.parse(request.body).properties?.maintenanceWindow);
    if (!window) return fault(400, 'InvalidParameter', z.prettifyError(error));
    if (name === 'default' && !('weekly' in window.schedule))
      return fault(400, 'InvalidParameter', 'The default configuration takes only a weekly schedule.');
    const today = new Date().toISOString().slice(0, 10);
    const { startDate = today } = window;
    if (startDate < today) return fault(400, 'InvalidParameter', 'The start date is in the past.');
    const properties = { maintenanceWindow: { ...window, startDate } };
    this.maintenance.set(name, properties);
    return { status: 200, body: { id: name, name, properties } };
  }
}

function resourceOf(pool: AgentPool): object {
  const { name, settings, eTag, provisioningState, orchestratorVersion, error } = pool;
  const properties = {
    ...{ ...settings, eTag, provisioningState, orchestratorVersion },
    ...{ currentOrchestratorVersion: pool.kubernetes, nodeImageVersion: pool.image },
    status: error && { provisioningError: { code: 'UpgradeFailed', message: error } },
  };
  return { id: name, name, properties };
}

function unlessBusy({ isBusy }: AgentPool): WireReply | undefined {
  return isBusy ? fault(409, 'OperationNotAllowed', 'Another operation is in progress.') : undefined;
}
