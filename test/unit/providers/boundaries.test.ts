import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { defaultSettings } from '../../../providers/registry.js';

const ROOT = new URL('../../../', import.meta.url);
const read = (path: string) => readFileSync(new URL(path, ROOT), 'utf8');

const NAMES = {
  aws: ['aws', 'amazon', 'amazonaws', 'eks', 'eksctl', 'ec2', 'sqs', 'elb', 'elbv2', 'asg', 'fargate', 'iam'],
  azure: ['azure', 'microsoft', 'aks', 'vmss'],
};

/** What a user reads to learn the choices. */
const HELP_TEXT: Record<string, RegExp> = {
  'core/fleet/starter.ts': /^ +# /,
  'client/cli/flags.ts': /--provider <type>/,
};

const SOURCES: string[] = JSON.parse(read('tsconfig.json'))
  .include.filter((folder: string) => folder !== 'sandbox')
  .flatMap((folder: string) => readdirSync(new URL(folder, ROOT), { recursive: true }).map((it) => `${folder}/${it}`))
  .filter((path: string) => path.endsWith('.ts') && path !== 'providers/registry.ts');

/** `AWS_REGION`, `awsProvider` and `isAzure` each hold one. */
const wordsOf = (line: string) =>
  line
    .replace(/([a-z\d])([A-Z])|([A-Z])([A-Z][a-z])/g, '$1$3 $2$4')
    .toLowerCase()
    .split(/[^a-z\d]+/);

it('with no fleet file, only a provider that needs no setting can be named', () => {
  expect(defaultSettings('pod')).toMatchObject({ type: 'pod', namespace: 'kube-system' });
  expect(() => defaultSettings('AWS')).toThrow('Did you mean "aws"?');
  expect(() => defaultSettings('command')).toThrow('Choose from: aws, azure, pod.');
});

it.each(Object.entries(NAMES))('only its own folder, the registry and help text name %s', (cloud, names) => {
  const mentions = SOURCES.flatMap((path) =>
    read(path)
      .split('\n')
      .filter((line) => wordsOf(line).some((word) => names.includes(word)) && !HELP_TEXT[path]?.test(line))
      .map((line) => `${path}: ${line.trim()}`),
  );
  const isOwn = (mention: string) => mention.startsWith(`providers/${cloud}/`);
  expect(mentions.some(isOwn)).toBe(true);
  expect(mentions.filter((mention) => !isOwn(mention))).toEqual([]);
});
