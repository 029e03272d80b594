import { access, constants, stat } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import type { Finding } from '../provider.js';

/** Whether the program of a setting could be started here. It is not run. */
export async function diagnoseProgram(setting: string, [program = '']: string[]): Promise<Finding> {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const candidates = program.includes('/') ? [program] : folders.map((folder) => join(folder, program));
  const found = await Promise.all(candidates.map(isExecutable));
  if (found.includes(true)) return { check: setting, status: 'ok', message: 'Its program is here, and executable.' };
  return {
    check: setting,
    status: 'failed',
    message: 'Its program is missing here, or not executable.',
    fix: `Install the program where the worker runs, or correct the first item of ${setting}.`,
  };
}

async function isExecutable(path: string): Promise<boolean> {
  try {
    await access(path, constants.X_OK);
    return (await stat(path)).isFile();
  } catch {
    return false;
  }
}
