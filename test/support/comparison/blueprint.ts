// Random clusters for comparing the planner with a real drain. They are small and tight, so that every rule bites.
import { createHash } from 'node:crypto';
import type { PodDisruptionBudget, PodSpec } from '../../../core/objects/kinds.js';
import type { MachineSpec } from '../../../sandbox/machine.js';
import { HOST, keepingAway, keepingNear, spreading, ZONE } from '../paper-cluster.js';

export const GADGET = 'example.com/gadget';

export interface NodeBlueprint {
  machine: MachineSpec;
  gadgets: number;
  /** Joins after the apps have been placed, so that they crowd on the other nodes. */
  late: boolean;
  /** Cordoned once the apps have been placed, unless it is the node to drain. */
  cordoned: boolean;
}

export interface AppBlueprint {
  namespace: string;
  name: string;
  kind: 'Deployment' | 'StatefulSet' | 'OrderedStatefulSet' | 'DaemonSet' | 'Pod';
  replicas: number;
  tier: string;
  spec: PodSpec;
  /** Where its volume can be reached, if it has one. */
  volume?: { key: string; value: string };
  crashes?: 'all' | 'one';
  /** The CPU request that a webhook gives its pods, whatever the template says. */
  resizedTo?: string;
  /** Once it runs, it is updated to a version that fits nowhere. */
  stalls?: boolean;
}

export interface Blueprint {
  nodes: NodeBlueprint[];
  apps: AppBlueprint[];
  pdbs: { namespace: string; name: string; spec: PodDisruptionBudget['spec'] }[];
}

class Dice {
  private rolls = 0;

  constructor(private readonly seed: number) {}

  chance(probability: number): boolean {
    return this.roll() < probability;
  }

  pick<const Item>(...items: Item[]): Item {
    return items[Math.floor(this.roll() * items.length)] as Item;
  }

  private roll(): number {
    return (
      createHash('sha256')
        .update(`${this.seed} ${this.rolls++}`)
        .digest()
        .readUInt32BE() /
      2 ** 32
    );
  }
}

export function blueprintOf(seed: number): Blueprint {
  const dice = new Dice(seed);
  const nodes = Array.from({ length: dice.pick(1, 2, 2, 3, 3, 3, 4, 4, 5) }, (_, index) => randomNode(dice, index));
  const apps: AppBlueprint[] = [];
  for (let left = dice.pick(2, 3, 3, 4, 5); left > 0; left--) apps.push(randomApp(dice, nodes, apps));

  const pdbs: Blueprint['pdbs'] = apps
    .filter(({ kind }) => kind !== 'DaemonSet' && dice.chance(0.7))
    .map(({ namespace, name, replicas }) => ({
      namespace,
      name,
      spec: { selector: { matchLabels: { app: name } }, ...randomBudget(dice, replicas) },
    }));
  // One that spans workloads, and may overlap their own.
  if (dice.chance(0.12)) {
    const selector = { matchExpressions: [{ key: 'tier', operator: 'In', values: ['front'] }] };
    pdbs.push({ namespace: 'one', name: 'front', spec: { selector, ...randomBudget(dice, 3) } });
  }
  return { nodes, apps, pdbs };
}

/** Gives about half of the apps something that their template does not tell. */
export function withTwists(blueprint: Blueprint, seed: number): Blueprint {
  const dice = new Dice(-seed);
  const twist = (app: AppBlueprint): Partial<AppBlueprint> => {
    const bare = { containers: [{ name: 'main', image: 'sandbox/app:1' }], initContainers: [] };
    return dice.pick(
      { stalls: app.kind === 'Deployment' },
      { resizedTo: dice.pick('50m', '700m', '1500m') },
      { spec: { ...app.spec, ...bare, resources: { limits: { cpu: dice.pick('500m', '1'), memory: '1Gi' } } } },
      { volume: { key: 'pool', value: 'blue' } },
    );
  };
  const mayTwist = ({ kind }: AppBlueprint) => kind !== 'DaemonSet' && kind !== 'Pod' && dice.chance(0.5);
  return { ...blueprint, apps: blueprint.apps.map((app) => (mayTwist(app) ? { ...app, ...twist(app) } : app)) };
}

function randomNode(dice: Dice, index: number): NodeBlueprint {
  const isPlain = index === 0;
  const machine: MachineSpec = {
    name: `n${index}`,
    zone: dice.pick('z1', 'z1', 'z2', 'z2', 'z3'),
    cpu: dice.pick('2', '3', '4', '4'),
    memory: dice.pick('4Gi', '8Gi'),
    pods: dice.chance(0.1) ? 4 : 110,
    os: !isPlain && dice.chance(0.1) ? 'windows' : 'linux',
    labels: { pool: isPlain ? 'blue' : dice.pick('blue', 'blue', 'green'), rank: `${index}` },
    taints: !isPlain && dice.chance(0.15) ? [{ key: 'dedicated', value: 'yes', effect: 'NoSchedule' }] : [],
  };
  const gadgets = dice.pick(0, 2, 4) + (isPlain ? 2 : 0);
  return { machine, gadgets, late: !isPlain && dice.chance(0.3), cordoned: !isPlain && dice.chance(0.1) };
}

function randomApp(dice: Dice, nodes: NodeBlueprint[], earlier: AppBlueprint[]): AppBlueprint {
  const name = `app${earlier.length}`;
  const kind = dice.chance(0.6)
    ? 'Deployment'
    : dice.pick('StatefulSet', 'StatefulSet', 'OrderedStatefulSet', 'OrderedStatefulSet', 'DaemonSet', 'Pod');
  const isReplicated = kind !== 'DaemonSet' && kind !== 'Pod';
  const neighbour = earlier.length > 0 ? dice.pick(...earlier).name : name;
  const { machine } = dice.pick(...nodes);
  const volume = dice.pick({ key: HOST, value: machine.name }, { key: ZONE, value: machine.zone ?? '' });
  const spec: PodSpec = {
    ...randomSize(dice),
    ...randomNodeRules(dice),
    ...(isReplicated && dice.chance(0.25) ? randomSpread(dice, name) : {}),
  };
  if (isReplicated) spec.affinity = { ...spec.affinity, ...randomPodRules(dice, name, neighbour).affinity };
  return {
    namespace: dice.chance(0.85) ? 'one' : 'two',
    name,
    kind,
    replicas: isReplicated ? dice.pick(1, 2, 2, 3, 3, 4, 5) : 1,
    tier: dice.pick('front', 'back'),
    spec,
    ...(isReplicated && dice.chance(0.1) && { volume }),
    ...(isReplicated && dice.chance(0.08) && { crashes: dice.pick('all', 'one') }),
  };
}

function randomSize(dice: Dice): PodSpec {
  const container = (name: string, resources: object) => ({ name, image: 'sandbox/app:1', resources });
  const requests = { cpu: dice.pick('100m', '100m', '250m', '500m', '1'), memory: dice.pick('128Mi', '256Mi', '1Gi') };
  const limits = dice.chance(0.08) ? { [GADGET]: '1' } : {};
  const ports = dice.chance(0.12)
    ? [{ containerPort: 80, hostPort: 8080, protocol: dice.pick('TCP', 'TCP', 'UDP') }]
    : [];
  const sidecar = { ...container('sidecar', { limits: { cpu: '200m' } }), restartPolicy: 'Always' };
  return {
    containers: [{ ...container('main', { requests, limits }), ports }],
    initContainers: [
      ...(dice.chance(0.12) ? [sidecar] : []),
      ...(dice.chance(0.12) ? [container('init', { requests: { cpu: '800m' } })] : []),
    ],
  };
}

function randomNodeRules(dice: Dice): Partial<PodSpec> {
  const requirement = dice.pick(
    { key: ZONE, operator: 'In', values: ['z1', 'z2'] },
    { key: 'pool', operator: 'NotIn', values: ['green'] },
    { key: 'rank', operator: 'Lt', values: ['2'] },
  );
  const required = { nodeSelectorTerms: [{ matchExpressions: [requirement] }] };
  return {
    nodeSelector: {
      ...(dice.chance(0.6) && { 'kubernetes.io/os': 'linux' }),
      ...(dice.chance(0.12) && { pool: 'blue' }),
    },
    tolerations: dice.chance(0.3) ? [{ key: 'dedicated', operator: 'Exists' }] : [],
    affinity: dice.chance(0.15) ? { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required } } : {},
  };
}

function randomPodRules(dice: Dice, name: string, neighbour: string): Partial<PodSpec> {
  if (dice.chance(0.65)) return {};
  return dice.pick(
    keepingAway(name, HOST),
    keepingAway(name, HOST, { matchLabelKeys: ['tier'] }),
    keepingAway(name, ZONE),
    keepingAway(neighbour, HOST),
    keepingAway(neighbour, ZONE, { namespaceSelector: {} }),
    keepingNear(neighbour, HOST),
    keepingNear(neighbour, ZONE),
    keepingNear(name, ZONE),
  );
}

function randomSpread(dice: Dice, name: string): Partial<PodSpec> {
  return spreading(name, dice.pick(HOST, ZONE), {
    maxSkew: dice.pick(1, 1, 2),
    ...dice.pick({}, {}, { nodeTaintsPolicy: 'Honor' }, { nodeAffinityPolicy: 'Ignore' }, { minDomains: 2 }),
  });
}

/** Mostly budgets that leave some slack, so that placement decides, and not arithmetic alone. */
function randomBudget(dice: Dice, replicas: number): PodDisruptionBudget['spec'] {
  const amount = dice.chance(0.06)
    ? dice.pick({ maxUnavailable: 0 }, { minAvailable: '80%' }, { minAvailable: replicas })
    : dice.pick(
        { maxUnavailable: 1 },
        { maxUnavailable: 1 },
        { maxUnavailable: 2 },
        { maxUnavailable: '34%' },
        { minAvailable: 1 },
        { minAvailable: replicas - 1 },
        { minAvailable: '50%' },
      );
  return { ...amount, ...(dice.chance(0.2) && { unhealthyPodEvictionPolicy: 'AlwaysAllow' }) };
}
