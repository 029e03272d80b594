import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { MINUTE } from '../../core/duration.js';
import type { RunningProcess } from '../../worker/programs/process.js';
import { type NetworkCard, plugIn } from './network.js';
import { hasBooted } from './qemu.js';

const SHELL_PORT = 23;
const PATIENCE = 10 * MINUTE;

/** A Debian machine under QEMU. */
export class Guest {
  readonly name: string;
  readonly address: string;
  readonly #card: NetworkCard;
  readonly #qemu: RunningProcess;

  constructor(name: string, card: NetworkCard, qemu: RunningProcess) {
    this.name = name;
    this.address = card.address;
    this.#card = card;
    this.#qemu = qemu;
  }

  /** Waits for the first boot, then names the machine and starts its kubelet. */
  async join(kubeconfig: object): Promise<void> {
    await this.#qemu.ready(() => hasBooted(this.#qemu), PATIENCE);
    await plugIn(this.#card);
    await this.#qemu.ready(async () => (await this.boots()) === 1, PATIENCE);
    await this.run(`
      echo ${quoted(this.name)} | tee /etc/hostname > /proc/sys/kernel/hostname
      echo ${quoted(JSON.stringify(kubeconfig))} > /etc/kubernetes/kubeconfig
      systemctl start kubelet`);
  }

  /** Runs a shell script as root, and returns its output. It throws when a command fails, or the guest is down. */
  async run(script: string): Promise<string> {
    const shell = connect({ host: this.address, port: SHELL_PORT, signal: AbortSignal.timeout(PATIENCE) });
    const answer = await text(shell.end(`sh -ec ${quoted(script)} </dev/null 2>&1; echo " exit $?"\n`));
    const output = /^(.*) exit 0\n$/s.exec(answer)?.[1];
    if (output === undefined) throw new Error(`${this.name}: ${script.trim()} failed: ${answer}`);
    return output.trim();
  }

  /** How often it has booted, by the count on its own disk. */
  async boots(): Promise<number> {
    return Number(await this.run('wc -l < /var/lib/boots'));
  }

  /** The end of what it has written to its serial console. */
  console(): string {
    return this.#qemu.log();
  }

  stop(): Promise<void> {
    return this.#qemu.stop(0);
  }
}

function quoted(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}
