// A first fleet file, from nothing but the names of a kubeconfig's contexts.
const LONGEST_NAME = 55;

/** In the order of a rollout. A cluster whose name says nothing may be production, so it needs an approval too. */
const STAGES = {
  dev: 'soak: 1h',
  qa: 'soak: 24h',
  other: 'canary: 1, approval: true',
  prod: 'canary: 1, approval: true',
};

type StageName = keyof typeof STAGES;

export const STAGE_NAMES = Object.keys(STAGES) as StageName[];

/** The first that fits counts, so that a doubt is settled for the later stage. */
const HINTS: [StageName, RegExp][] = [
  ['prod', /(?<!\b(non|pre) )\b(prod|production|prd|live)\b/],
  ['qa', /\b(qa|test|testing|stage|staging|stg|uat|(non|pre) ?prod(uction)?)\b/],
  ['dev', /\b(dev|develop|development|sandbox|kind|minikube|k3d|docker desktop)\b/],
];

export interface StarterCluster {
  name: string;
  context: string;
  stage: StageName;
}

/** Each of `patterns` captures the cluster's name in a platform's contexts. */
export function starterClusters(contexts: string[], patterns: RegExp[]): StarterCluster[] {
  const taken = new Set<string>();
  return contexts.map((context) => {
    const base = safeName(clusterPartOf(context, patterns));
    let name = base;
    for (let number = 2; taken.has(name); number++) name = `${base}-${number}`;
    taken.add(name);
    return { name, context, stage: guessStage(base) ?? guessStage(context) ?? 'other' };
  });
}

export function starterFile(clusters: StarterCluster[], schemaUrl: string): string {
  const entries = clusters.map(({ name, context }) => `  ${scalar(name)}:\n    context: ${scalar(context)}`);
  const stages = Object.entries(STAGES).flatMap(([stage, settings]) => {
    const members = clusters.filter((cluster) => cluster.stage === stage).map(({ name }) => scalar(name));
    return members.length > 0 ? { stage, settings, members: members.join(', ') } : [];
  });
  // Nothing follows the last stage, so a soak there would only keep the run open.
  const lines = stages.map(({ stage, settings, members }, index) => {
    const isIdleSoak = index === stages.length - 1 && settings.startsWith('soak');
    return `  - { name: ${stage}, clusters: [${members}]${isIdleSoak ? '' : `, ${settings}`} }`;
  });
  return `# yaml-language-server: $schema=${schemaUrl}
version: 1
name: fleet # appears in Temporal's workflow IDs and task queues

# One for each kubeconfig context. Keep one context per cluster, and only the clusters that Slipway should maintain.
clusters:
${entries.join('\n')}
    # AWS and Azure nodes are recognised by their provider IDs. Otherwise give a cluster one of these:
    # provider: { type: aws, region: eu-west-1 }
    # provider: { type: azure, cloud: AzureUSGovernment }
    # provider: { type: pod }
    # provider: { type: command, reboot: [/opt/bin/power-cycle, "{node}"] }
    # provider: { type: module, path: ./power.mjs }
    #
    # With no windows, a cluster may be maintained at any time.
    # windows:
    #   - { days: [fri, sat], start: "22:00", end: "04:00", timezone: Europe/Zurich }

policy:
  maxUnavailable: 1 # nodes per cluster: a count or a percentage
  drain:
    remedies: [] # allowed ways past a blocked drain: add-replica, add-node, accept-downtime
  # Where no API can tell when a node has left a Service's load balancer, it gets 30s. Give it the time that it needs:
  # loadBalancers: { wait: 60s }

# A rollout takes the stages in order. They are a guess from the contexts' names: check them.
stages:
${lines.join('\n')}
`;
}

/** Drops the account, project or user that the usual tools put around a cluster's name. */
function clusterPartOf(context: string, patterns: RegExp[]): string {
  const general = /^gke_[^_]+_[^_]+_(.+)$|\/([^/]+):\d+\/|@([^@]+)$/;
  return [...patterns, general].flatMap((it) => it.exec(context)?.slice(1) ?? []).find(Boolean) ?? context;
}

function safeName(text: string): string {
  const plain = text.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
  const dashed = plain.replace(/[^a-z0-9]+/g, '-').slice(0, LONGEST_NAME);
  return dashed.replace(/^-|-$/g, '') || 'cluster';
}

function guessStage(text: string): StageName | undefined {
  const words = text.toLowerCase().replace(/[^a-z]+/g, ' ');
  return HINTS.find(([, hint]) => hint.test(words))?.[0];
}

/** Quoted unless YAML is sure to read it as the same text. */
function scalar(text: string): string {
  if (/^[a-z][\w.-]*$/i.test(text) && !/^(true|false|null|yes|no|on|off|y|n)$/i.test(text)) return text;
  const escaped = (character: string) => `\\U${(character.codePointAt(0) ?? 0).toString(16).padStart(8, '0')}`;
  return JSON.stringify(text).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, escaped);
}
