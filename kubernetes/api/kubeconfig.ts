// Reads kubeconfig files by kubectl's rules: several files, the first to define a name wins, paths relative to each.
import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { parse, YAMLParseError } from 'yaml';
import { z } from 'zod';
import { messageOf, UsageError } from '../../core/errors.js';
import { didYouMean, listSome } from '../../core/text.js';

export interface ClusterAccess {
  server: string;
  ca?: string;
  insecure?: boolean;
  serverName?: string;
  proxyUrl?: string;
  user: User;
}

export interface User {
  token?: string;
  tokenFile?: string;
  basic?: string;
  /** PEM text, or a file that is read again as it rotates. */
  cert?: { data?: string; file?: string };
  key?: { data?: string; file?: string };
  exec?: ExecPlugin;
  impersonate?: { user: string; groups: string[] };
}

export interface ExecPlugin {
  apiVersion: string;
  command: string;
  args: string[];
  env: Record<string, string>;
  provideClusterInfo: boolean;
  installHint?: string;
}

export interface KubeconfigChoice {
  kubeconfig?: string;
  context?: string;
}

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

// kubectl writes `null` and "" for what is not set.
const text = z
  .string()
  .nullish()
  .transform((value) => value || undefined);
const listOf = <T extends z.ZodType>(item: T) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

const clusterSchema = z.object({
  server: text,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': z.boolean().nullish(),
  'tls-server-name': text,
  'proxy-url': text,
});
const userSchema = z.object({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  as: text,
  'as-groups': listOf(z.string()),
  'auth-provider': z.object({ name: z.string() }).nullish(),
  exec: z
    .object({
      apiVersion: z.string(),
      command: z.string(),
      args: listOf(z.string()),
      env: listOf(z.object({ name: z.string(), value: z.string() })),
      provideClusterInfo: z.boolean().nullish(),
      installHint: text,
    })
    .nullish(),
});
const fileSchema = z.object({
  'current-context': text,
  clusters: listOf(z.object({ name: z.string(), cluster: clusterSchema })),
  users: listOf(z.object({ name: z.string(), user: userSchema.nullish() })),
  contexts: listOf(z.object({ name: z.string(), context: z.object({ cluster: text, user: text }) })),
});

type KubeconfigFile = z.infer<typeof fileSchema> & { folder: string };

/** The names of all contexts, and the one that kubectl would use. */
export function listContexts(kubeconfig?: string, env: NodeJS.ProcessEnv = process.env): KubeContexts {
  return contextsOf(readFiles(kubeconfig, env));
}

export interface KubeContexts {
  names: string[];
  current?: string;
}

export function loadAccess(choice: KubeconfigChoice, env: NodeJS.ProcessEnv = process.env): ClusterAccess {
  const files = readFiles(choice.kubeconfig, env);
  const { names, current } = contextsOf(files);
  const name = choice.context ?? current;
  if (name === undefined) {
    if (env.KUBERNETES_SERVICE_HOST && !choice.kubeconfig) return inClusterAccess(env);
    throw new UsageError('No Kubernetes context is set. Pass --context, or set KUBECONFIG to a file that has one.');
  }

  const context = firstNamed(files, 'contexts', name)?.context;
  if (!context) {
    const known = names.length > 0 ? `It has: ${listSome(names)}.` : 'None was found; set KUBECONFIG.';
    throw new UsageError(`The kubeconfig has no context "${name}".${didYouMean(name, names) || ` ${known}`}`);
  }
  const entry = firstNamed(files, 'clusters', context.cluster);
  if (!entry?.cluster.server) {
    throw new UsageError(
      `Context "${name}" names cluster "${context.cluster}", which has no server. Mend the kubeconfig.`,
    );
  }
  const { cluster, folder } = entry;
  const caFile = within(folder, cluster['certificate-authority']);
  const user = firstNamed(files, 'users', context.user);
  return {
    server: entry.cluster.server,
    ca: decode(cluster['certificate-authority-data']) ?? (caFile && readCredentialFile(caFile)),
    insecure: cluster['insecure-skip-tls-verify'] ?? false,
    serverName: cluster['tls-server-name'],
    proxyUrl: cluster['proxy-url'],
    user: user?.user ? toUser(user.user, user.folder) : {},
  };
}

export function readCredentialFile(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw new UsageError(`Cannot read a file that the Kubernetes access needs: ${messageOf(error)}. Check its path.`);
  }
}

function readFiles(kubeconfig: string | undefined, env: NodeJS.ProcessEnv): KubeconfigFile[] {
  if (kubeconfig) return [readFile(kubeconfig)];
  const paths = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [join(env.HOME ?? homedir(), '.kube', 'config')];
  return paths.filter((path) => existsSync(path)).map(readFile);
}

function readFile(path: string): KubeconfigFile {
  const content = readCredentialFile(path);
  try {
    const document = parse(content, { merge: true, uniqueKeys: false, logLevel: 'error' });
    return { ...fileSchema.parse(document ?? {}), folder: dirname(resolve(path)) };
  } catch (error) {
    // Only the place is given: the parser's own message quotes the line, which may hold a token.
    const line = error instanceof YAMLParseError ? `line ${error.linePos?.[0].line}` : undefined;
    const key = error instanceof z.ZodError ? error.issues[0]?.path.join('.') : undefined;
    throw new UsageError(
      `${path} is not a valid kubeconfig (at ${line || key || 'its top'}). Try kubectl config view.`,
    );
  }
}

function contextsOf(files: KubeconfigFile[]): KubeContexts {
  return {
    names: [...new Set(files.flatMap((file) => file.contexts.map(({ name }) => name)))],
    current: files.map((file) => file['current-context']).find(Boolean),
  };
}

function firstNamed<Section extends 'clusters' | 'users' | 'contexts'>(
  files: KubeconfigFile[],
  section: Section,
  name: string | undefined,
): (KubeconfigFile[Section][number] & { folder: string }) | undefined {
  for (const file of files) {
    const entries: KubeconfigFile[Section][number][] = file[section];
    const entry = entries.find((candidate) => candidate.name === name);
    if (entry) return { ...entry, folder: file.folder };
  }
  return undefined;
}

function toUser(user: z.infer<typeof userSchema>, folder: string): User {
  if (user['auth-provider']) {
    const cause = `The kubeconfig uses the deprecated auth-provider "${user['auth-provider'].name}"`;
    throw new UsageError(`${cause}, whose tokens Slipway cannot renew. Use an exec plugin, such as kubelogin.`);
  }
  const { exec } = user;
  return {
    token: user.token,
    tokenFile: within(folder, user.tokenFile),
    basic: user.username && Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64'),
    cert: { data: decode(user['client-certificate-data']), file: within(folder, user['client-certificate']) },
    key: { data: decode(user['client-key-data']), file: within(folder, user['client-key']) },
    impersonate: user.as ? { user: user.as, groups: user['as-groups'] } : undefined,
    exec: exec
      ? {
          ...exec,
          command: /[\\/]/.test(exec.command) ? resolve(folder, exec.command) : exec.command,
          env: Object.fromEntries(exec.env.map(({ name, value }) => [name, value])),
          provideClusterInfo: exec.provideClusterInfo ?? false,
        }
      : undefined,
  };
}

function inClusterAccess(env: NodeJS.ProcessEnv): ClusterAccess {
  const host = env.KUBERNETES_SERVICE_HOST ?? '';
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${env.KUBERNETES_SERVICE_PORT ?? 443}`,
    ca: readCredentialFile(join(SERVICE_ACCOUNT, 'ca.crt')),
    user: { tokenFile: join(SERVICE_ACCOUNT, 'token') },
  };
}

function within(folder: string, path: string | undefined): string | undefined {
  return path && resolve(folder, path);
}

function decode(base64: string | undefined): string | undefined {
  return base64 && Buffer.from(base64, 'base64').toString();
}
