// The programs of a `command` provider, and the loopback server through which they reach the machines.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { messageOf } from '../core/errors.js';
import { LOOPBACK } from '../worker/programs/ports.js';
import { listen, shut } from './loopback.js';
import type { Machines } from './machine.js';
import type { PlaneFiles } from './plane/files.js';

/** A cluster's `provider`, as a fleet file spells it. */
export interface CommandProviderSettings {
  type: 'command';
  reboot: string[];
  addNode: string[];
  removeNode: string[];
}

export interface MachineCommands {
  provider(): CommandProviderSettings;
  stop(): void;
}

export async function serveMachineCommands(machines: Machines, files: PlaneFiles): Promise<MachineCommands> {
  const secret = randomUUID();
  const server = createServer((request, response) => {
    const [, given, action, node = ''] = request.url?.split('/') ?? [];
    if (given !== secret) return void response.writeHead(403).end();
    perform(machines, action, node).then(
      (output) => response.end(output),
      (error) => response.writeHead(500).end(`${messageOf(error)}\n`),
    );
  });
  const program = files.write('machine.cjs', programFor(`http://${LOOPBACK}:${await listen(server)}/${secret}`));
  const command = (action: string) => [process.execPath, program, action, '{node}'];
  return {
    provider: () => ({
      type: 'command',
      reboot: command('reboot'),
      addNode: command('add'),
      removeNode: command('remove'),
    }),
    stop: () => shut(server),
  };
}

async function perform(machines: Machines, action: string | undefined, node: string): Promise<string> {
  if (action === 'add') return `${await addLike(machines, node)}\n`;
  if (action === 'reboot') machines.get(node).reboot();
  else if (action === 'remove') await machines.remove(node);
  else throw new Error(`"${action}" is not an action. Use reboot, add or remove.`);
  return '';
}

async function addLike(machines: Machines, like: string): Promise<string> {
  const { spec } = machines.get(like);
  let number = 1;
  while (machines.find(`${like}-extra-${number}`)) number++;
  const added = await machines.add({ ...spec, name: `${like}-extra-${number}`, providerId: undefined, behaviour: {} });
  return added.name;
}

function programFor(url: string): string {
  return `const url = ['${url}', ...process.argv.slice(2)].join('/');
require('node:http').get(url, { agent: false }, (response) => {
  process.exitCode = response.statusCode === 200 ? 0 : 1;
  response.pipe(process.exitCode ? process.stderr : process.stdout);
});
`;
}
