import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import * as library from '../../../client/index.js';

it('packs what the commands and the library need, and no tests or sources', async () => {
  const { stdout } = await execa('npm', ['pack', '--dry-run', '--json', '--ignore-scripts', '--offline']);
  const paths: string[] = JSON.parse(stdout)[0].files.map(({ path }) => path);
  const { bin, exports } = JSON.parse(readFileSync('package.json', 'utf8'));
  const entries = [bin.slipway, ...Object.values(exports['.'])].map((path) => path.replace('./', ''));
  const others = ['dist/workflow-bundle.js', 'dist/sandbox/demo/demo.js', 'slipway.schema.json'];

  expect(paths).toEqual(expect.arrayContaining([...entries, ...others, 'deploy/chart/Chart.yaml']));
  expect(paths.filter((path) => /^(test|bench|src|scripts)\/|\.test\./.test(path))).toEqual([]);
});

it('exports three functions and the errors', () => {
  const errors = ['PermanentError', 'RefusedError', 'UnreachableError', 'UsageError'];
  expect(Object.keys(library).sort()).toEqual([...errors, 'connect', 'fromKured', 'startWorker']);
});
