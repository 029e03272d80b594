import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { messageOf, UsageError } from '../../../core/errors.js';
import { starterFile } from '../../../core/fleet/starter.js';
import { count } from '../../../core/text.js';
import { DEFAULT_FILE, guessClusters } from '../../scope.js';
import { print, table } from '../output.js';

const SCHEMA = pathToFileURL(createRequire(import.meta.url).resolve('#package/slipway.schema.json')).href;

export async function init({ file, stdout }: { file?: string; stdout?: boolean }): Promise<void> {
  const clusters = guessClusters();
  if (clusters.length === 0) {
    throw new UsageError('The kubeconfig has no context to start from. Set KUBECONFIG to a file that has one.');
  }
  const content = starterFile(clusters, SCHEMA);
  if (stdout || file === '-') {
    process.stdout.write(content);
    return;
  }
  const path = file ?? DEFAULT_FILE;
  create(path, content);
  const rows = clusters.map(({ name, stage, context }) => [name, stage, context]);
  const withFile = file === undefined ? '' : ` -f ${file}`;
  print(
    `Wrote ${path}, with ${count(clusters.length, 'cluster')}. The stages are a guess from the names.`,
    ...['', ...table([['CLUSTER', 'STAGE', 'CONTEXT'], ...rows], '  '), ''],
    `Check the file, then run slipway doctor${withFile} and slipway plan${withFile}. Neither changes anything.`,
  );
}

function create(path: string, content: string): void {
  try {
    writeFileSync(path, content, { flag: 'wx' });
  } catch (error) {
    const exists = (error as NodeJS.ErrnoException).code === 'EEXIST';
    const cause = exists ? `${path} exists, and is left as it is` : `Cannot write ${path} (${messageOf(error)})`;
    throw new UsageError(`${cause}. Name another file with -f, or print with --stdout.`);
  }
}
