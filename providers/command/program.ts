import which from 'which';
import type { Finding } from '../provider.js';

/** Whether the program of a setting could be started here. It is not run. */
export async function diagnoseProgram(setting: string, [program = '']: string[]): Promise<Finding> {
  const found = await which(program, { nothrow: true });
  if (found) return { check: setting, status: 'ok', message: 'Its program is here, and executable.' };
  return {
    check: setting,
    status: 'failed',
    message: 'Its program is missing here, or not executable.',
    fix: `Install the program where the worker runs, or correct the first item of ${setting}.`,
  };
}
