// A kubeconfig's credential plugin. The official client gives one no time-out and no input, and quotes its stderr.
import { isatty } from 'node:tty';
import pLimit from 'p-limit';
import { parse } from 'yaml';
import * as z from 'zod';
import { formatDuration, MINUTE } from '../../core/duration.js';
import { UnreachableError, UsageError } from '../../core/errors.js';
import type { Issued } from './credentials.js';
import type { ClusterAccess } from './kubeconfig.js';
import type { User } from './kubeconfig-file.js';

const text = z.string().nullish();
const status = z
  .object({ token: text, clientCertificateData: text, clientKeyData: text, expirationTimestamp: text })
  .refine((given) => given.token || (given.clientCertificateData && given.clientKeyData));

/** There is one terminal, however many clusters want to ask something on it. */
const atTerminal = pLimit(1);

export async function runPlugin(plugin: NonNullable<User['exec']>, access: ClusterAccess): Promise<Issued> {
  const interactive = plugin.interactiveMode !== 'Never' && isatty(0);
  const spec = { interactive, cluster: plugin.provideClusterInfo ? clusterInfo(access) : undefined };
  const info = JSON.stringify({ apiVersion: plugin.apiVersion, kind: 'ExecCredential', spec });
  const env = Object.fromEntries(plugin.env.map(({ name, value }) => [name, value ?? '']));
  // A person who is sent to a browser needs longer than a program.
  const timeout = isatty(0) ? 10 * MINUTE : MINUTE;
  const { execa } = await import('execa');
  const run = () =>
    execa(plugin.command, plugin.args ?? [], {
      env: { ...env, KUBERNETES_EXEC_INFO: info },
      timeout,
      stdin: interactive ? 'inherit' : 'ignore',
      // As with kubectl, a login prompt must reach the person, and must not reach a workflow's history.
      stderr: 'inherit',
      reject: false,
    });
  const result = await (interactive ? atTerminal(run) : run());

  const subject = `The kubeconfig's credential plugin ${plugin.command}`;
  if (result.code === 'ENOENT')
    throw new UsageError(`${subject} is not installed. ${plugin.installHint || 'Install it.'}`);
  if (result.failed) {
    const how = result.timedOut
      ? `did not answer within ${formatDuration(timeout)}`
      : `exited with ${result.exitCode ?? result.code}`;
    throw new UnreachableError(`${subject} ${how}. Log in again, and check with kubectl get nodes.`);
  }
  try {
    const issued = status.parse(parse(result.stdout, { logLevel: 'error' }).status);
    return {
      token: issued.token,
      'client-certificate-data': btoa(issued.clientCertificateData ?? ''),
      'client-key-data': btoa(issued.clientKeyData ?? ''),
      expiresAt: issued.expirationTimestamp ? Date.parse(issued.expirationTimestamp) : Infinity,
    };
  } catch {
    throw new UnreachableError(`${subject} printed no ExecCredential. Check with kubectl get nodes.`);
  }
}

function clusterInfo(access: ClusterAccess): object {
  return {
    server: access.server,
    'certificate-authority-data': access.ca && Buffer.from(access.ca).toString('base64'),
    'insecure-skip-tls-verify': access['insecure-skip-tls-verify'],
    'tls-server-name': access['tls-server-name'],
    'proxy-url': access['proxy-url'],
    'disable-compression': access['disable-compression'],
    config: access.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension ?? null,
  };
}
