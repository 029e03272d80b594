// One kubeconfig file. The official client's reader drops fields that kubectl honours, and its errors quote tokens.
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { type Document, parseAllDocuments } from 'yaml';
import * as z from 'zod';
import { messageOf, UsageError } from '../../core/errors.js';

export type KubeconfigFile = z.infer<ReturnType<typeof schemaIn>> & { path: string };
export type Cluster = NonNullable<KubeconfigFile['clusters'][number]['cluster']>;
export type User = NonNullable<KubeconfigFile['users'][number]['user']>;

// kubectl writes `null` and "" for what is not set, and reads `yes` as true.
const text = z.string().nullish();
const texts = z.array(z.string()).nullish();
const flag = z.union([z.boolean(), z.stringbool()]).nullish();
const named = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess((entries) => entries ?? [], z.array(z.object({ name: text, ...shape })));

/** Paths come out absolute: in the file they are relative to its folder. */
function schemaIn(folder: string) {
  const path = text.transform((given) => given && resolve(folder, given)).optional();
  const cluster = z.object({
    server: text,
    'certificate-authority': path,
    'certificate-authority-data': text,
    'insecure-skip-tls-verify': flag,
    'tls-server-name': text,
    'proxy-url': text,
    'disable-compression': flag,
    extensions: named({ extension: z.unknown().optional() }).optional(),
  });
  const exec = z.object({
    apiVersion: z.string(),
    command: z.string().transform((given) => (/[\\/]/.test(given) ? resolve(folder, given) : given)),
    args: texts,
    env: named({ value: text }),
    installHint: text,
    provideClusterInfo: flag,
    interactiveMode: text,
  });
  const user = z.object({
    token: text,
    tokenFile: path,
    username: text,
    password: text,
    'client-certificate': path,
    'client-certificate-data': text,
    'client-key': path,
    'client-key-data': text,
    as: text,
    'as-uid': text,
    'as-groups': texts,
    'as-user-extra': z.record(z.string(), texts).nullish(),
    'auth-provider': z.object({ name: z.string(), config: z.record(z.string(), text).nullish() }).nullish(),
    exec: exec.nullish(),
  });
  return z.object({
    'current-context': text,
    clusters: named({ cluster: cluster.nullish() }),
    users: named({ user: user.nullish() }),
    contexts: named({ context: z.object({ cluster: text, user: text }).nullish() }),
  });
}

/** A fleet's clusters often share one file, which each of them asks for. */
const parsed = new Map<string, { bytes: Buffer; file: KubeconfigFile }>();

export function readKubeconfig(path: string): KubeconfigFile {
  const bytes = readAccessFile(path);
  const last = parsed.get(path);
  const file = last?.bytes.equals(bytes) ? last.file : parseKubeconfig(path, bytes);
  parsed.set(path, { bytes, file });
  return structuredClone(file);
}

function parseKubeconfig(path: string, bytes: Buffer): KubeconfigFile {
  // Only the place is given: the parser's own message quotes the line, which may hold a token.
  const invalid = (place: string) =>
    new UsageError(`${path} is not a valid kubeconfig (at ${place}). Try kubectl config view.`);
  const [document] = readDocuments(path, bytes);
  if (document?.errors[0]) throw invalid(`line ${document.errors[0].linePos?.[0].line}`);
  try {
    return { ...schemaIn(dirname(path)).parse(document?.toJS({ maxAliasCount: 10_000 }) ?? {}), path };
  } catch (error) {
    throw invalid(error instanceof z.ZodError ? error.issues[0]?.path.join('.') || 'its top' : 'an alias');
  }
}

/** kubectl reads the first. UTF-16 is what PowerShell's `>` writes. */
export function readDocuments(path: string, bytes: Buffer = readAccessFile(path)): Document[] {
  const content = new TextDecoder(bytes[0] === 0xff ? 'utf-16le' : 'utf-8').decode(bytes);
  return parseAllDocuments(content, { merge: true, uniqueKeys: false, logLevel: 'error' });
}

/** A certificate that is given in base64, or as a file. */
export function pemOf(data: string | null | undefined, file: string | null | undefined): string | undefined {
  if (data) return Buffer.from(data, 'base64').toString();
  return file ? readAccessFile(file).toString() : undefined;
}

export function readAccessFile(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw unreadable(error);
  }
}

export function unreadable(error: unknown): UsageError {
  return new UsageError(`Cannot read a file that the Kubernetes access needs: ${messageOf(error)}. Check its path.`);
}
