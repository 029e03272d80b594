// What virtual machines need of the machine that runs them.
import { execa } from 'execa';
import { UsageError } from '../../core/errors.js';

/** Each program, and the Debian package that has it. */
const TOOLS = {
  'qemu-system-x86_64': 'qemu-system-x86',
  mmdebstrap: 'mmdebstrap',
  'mkfs.ext4': 'e2fsprogs',
  ip: 'iproute2',
  unshare: 'util-linux',
  setpriv: 'util-linux',
};

/** Checks that this machine can run guests, and installs the tools that it lacks. */
export async function prepareHost(): Promise<void> {
  if (process.platform !== 'linux' || process.arch !== 'x64' || process.getuid?.() !== 0) {
    throw new UsageError('Virtual machines need root on x86-64 Linux, to build a disk and a network of their own.');
  }
  const missing = new Set<string>();
  for (const [tool, from] of Object.entries(TOOLS)) if (!(await isInstalled(tool))) missing.add(from);
  if (missing.size === 0) return;
  const names = [...missing].join(', ');
  if (!(await isInstalled('apt-get'))) throw new UsageError(`Virtual machines need ${names}. Install them first.`);
  process.stderr.write(`Installing ${names} with apt\n`);
  const apt = execa({ env: { DEBIAN_FRONTEND: 'noninteractive' } });
  await apt`apt-get -qq update`;
  await apt`apt-get -qq install --no-install-recommends debian-archive-keyring ${[...missing]}`;
}

/**
 * A command line that runs in mount and PID namespaces of its own, and any others that are named. However this process
 * ends, the kernel then kills all that the command started, and its mounts and network devices go with the namespaces.
 */
export function contained(command: string[], ...namespaces: '--net'[]): [string, string[]] {
  const unshare = ['unshare', '--mount', '--pid', '--mount-proc', '--kill-child', ...namespaces];
  return ['setpriv', ['--pdeathsig', 'KILL', ...unshare, ...command]];
}

async function isInstalled(tool: string): Promise<boolean> {
  return !(await execa('sh', ['-c', 'command -v "$0"', tool], { reject: false })).failed;
}
