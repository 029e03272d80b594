import { writeFileSync } from 'node:fs';
import { messageOf, UsageError } from '../../../core/errors.js';
import { starterFile } from '../../../core/fleet/starter.js';
import { count } from '../../../core/text.js';
import { schemaUrl } from '../../schema-url.js';
import { DEFAULT_FILE, guessClusters } from '../../scope.js';
import { EXIT, type ExitCode } from '../exit.js';
import type { Options } from '../flags.js';
import { note, show, table, warnOfFailures } from '../output.js';
import { renderFromKured } from '../render/kured.js';

interface Flags extends Pick<Options, 'file' | 'output'> {
  stdout?: boolean;
  fromKured?: boolean;
  context?: string[];
}

export async function init(options: Flags): Promise<ExitCode> {
  if (options.fromKured) return initFromKured(options);
  if (options.context)
    throw new UsageError('--context goes with --from-kured. Otherwise take clusters out of the file.');
  const clusters = guessClusters();
  if (clusters.length === 0) {
    throw new UsageError('The kubeconfig has no context to start from. Set KUBECONFIG to a file that has one.');
  }
  const rows = clusters.map(({ name, stage, context }) => [name, stage, context]);
  deliver({ content: starterFile(clusters, schemaUrl()), clusters }, options, (path, withFile) =>
    path === undefined
      ? []
      : [
          `Wrote ${path}, with ${count(clusters.length, 'cluster')}. The stages are a guess from the names.`,
          ...['', ...table([['CLUSTER', 'STAGE', 'CONTEXT'], ...rows], '  '), ''],
          `Check the file, then run slipway doctor${withFile} and slipway plan${withFile}. Neither changes anything.`,
        ],
  );
  return EXIT.done;
}

async function initFromKured(options: Flags): Promise<ExitCode> {
  const found = await (await import('../../from-kured.js')).fromKured({ contexts: options.context });
  deliver(found, options, (path, withFile) => renderFromKured(found, path, withFile));
  return warnOfFailures(new Map(found.unreachable.map(({ context, why }) => [context, why])), 'It is not in the file');
}

/** Where stdout has the file, the words go to stderr. */
function deliver<Result extends { content: string }>(
  result: Result,
  { file, stdout, output }: Flags,
  describe: (path: string | undefined, withFile: string) => string[],
): void {
  const path = stdout || file === '-' ? undefined : (file ?? DEFAULT_FILE);
  const words = describe(path, path && file ? ` -f ${file}` : '');
  if (path !== undefined) create(path, result.content);
  if (path === undefined && output !== 'json') {
    process.stdout.write(result.content);
    note(...words);
  } else show({ output }, { file: path ?? null, ...result }, () => words);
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
