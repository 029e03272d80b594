import { fileURLToPath } from 'node:url';
import { execa } from 'execa';

export const CLI: string = fileURLToPath(new URL('../../dist/client/cli/main.js', import.meta.url));

export interface Surroundings {
  folder: string;
  env?: Record<string, string>;
  /** The default is this checkout's. */
  cli?: string;
}

/** The whole environment of a program under test, so that it cannot find the user's clusters or credentials. */
export function environment({ folder, env }: Surroundings): Record<string, string> {
  return {
    PATH: process.env.PATH ?? '',
    HOME: folder,
    AWS_EC2_METADATA_DISABLED: 'true',
    AZURE_TOKEN_CREDENTIALS: 'EnvironmentCredential',
    ...env,
  };
}

/** Runs the built CLI to its end, and returns what it printed. */
export async function slipway(args: string[], around: Surroundings): Promise<string> {
  const options = { cwd: around.folder, env: environment(around), extendEnv: false };
  return (await execa(process.execPath, [around.cli ?? CLI, ...args], options)).stdout;
}
