import { readFile } from 'node:fs/promises';
import { SECOND } from '../../core/duration.js';
import { type RunningProcess, startProcess } from '../../worker/programs/process.js';
import type { GuestImage } from './image.js';
import type { NetworkCard } from './network.js';

/** `tcg` is QEMU's software emulation. */
export type Accelerator = 'kvm' | 'tcg';

const KVM_BOOTS_WITHIN = 20 * SECOND;

/** Inside another virtual machine, /dev/kvm may open and then never run a guest. Only a boot tells. */
export async function chooseAccelerator(image: GuestImage): Promise<Accelerator> {
  if (!/\b(vmx|svm)\b/.test(await readFile('/proc/cpuinfo', 'utf8'))) return 'tcg';
  const trial = startQemu(image, 'kvm');
  try {
    await trial.ready(() => hasBooted(trial), KVM_BOOTS_WITHIN);
    return 'kvm';
  } catch {
    return 'tcg';
  } finally {
    await trial.stop(0);
  }
}

/** The process's log is the guest's console. What the guest writes to its disk lasts until QEMU ends. */
export function startQemu({ disk, loader }: GuestImage, accelerator: Accelerator, card?: NetworkCard): RunningProcess {
  const options = {
    machine: `pc,smm=off,accel=${accelerator}`,
    cpu: accelerator === 'kvm' ? 'host' : 'qemu64',
    m: '1G',
    kernel: loader,
    drive: `file=${disk.replaceAll(',', ',,')},format=raw,if=virtio,snapshot=on`,
    nic: card ? `tap,ifname=${card.tap},mac=${card.mac},model=virtio-net-pci,script=no,downscript=no` : 'none',
    display: 'none',
    serial: 'stdio',
  };
  const flags = Object.entries(options).flatMap(([name, value]) => [`-${name}`, value]);
  return startProcess('qemu-system-x86_64', ['-nodefaults', ...flags]);
}

export function hasBooted(qemu: RunningProcess): boolean {
  return qemu.log().includes('Boot 1 of this guest');
}
