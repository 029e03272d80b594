// HAProxy's runtime API: a line of commands goes in, and text comes out until the connection closes.
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { SECOND } from '../../core/duration.js';
import { messageOf, PermanentError, UnreachableError } from '../../core/errors.js';

/** A server's columns in `show stat` and in `show servers state`. Neither tells all: DOWN hides a drain. */
export type Server = Record<string, string | undefined> & { id: string };

export interface Reading {
  pid: string;
  uptime: number;
  servers: Server[];
  /** Those of the processes from before a reload. Only the master socket shows them. */
  oldServers?: Server[];
  send(commands: string[]): Promise<void>;
}

const TIMEOUT = 10 * SECOND;

export async function read(socket: string): Promise<Reading> {
  const processes = await ask(socket, ['show proc']);
  const isMaster = processes.startsWith('#<PID>');
  const current = (...commands: string[]) => ask(socket, commands, isMaster ? '@1 ' : '');
  const reply = await current('show cli level', 'show info', 'show stat -1 4 -1', 'show servers state');
  const [level, info = '', stat = '', state = ''] = reply.split('\n\n');
  const [pid, uptime] = ['Pid', 'Uptime_sec'].map((key) => new RegExp(`^${key}: (\\d+)`, 'm').exec(info)?.[1]);
  if (level === 'user' || level === 'operator' || level === 'Permission denied') {
    throw new PermanentError(`HAProxy's socket ${socket} is below level admin. Add "level admin" to its line.`);
  }
  // A reply that was cut short must not pass for one with fewer servers.
  if (!pid || !state.startsWith('1\n') || !reply.endsWith('\n\n')) {
    throw new UnreachableError(`${socket} gave no whole answer. Check that it is HAProxy's runtime API.`);
  }

  const counters = new Map(counted(stat).map((server) => [server.id, server]));
  const servers = table(state.slice(2), ' ', 'be_name', 'srv_name').map((it) => ({ ...counters.get(it.id), ...it }));
  const oldPids = /# old workers\n([^#]*)/.exec(processes)?.[1]?.match(/^\d+/gm) ?? [];
  const old = await Promise.all(oldPids.map((oldPid) => ask(socket, ['show stat -1 4 -1'], `@!${oldPid} `)));
  const send = async (commands: string[]) => {
    const refusal = commands.length > 0 && (await current(...commands)).trim();
    if (refusal) throw new Error(`HAProxy at ${socket} refused to change a server: ${refusal.slice(0, 200)}`);
  };
  return { pid, uptime: Number(uptime), servers, oldServers: isMaster ? old.flatMap(counted) : undefined, send };
}

/** Takes no signal: a command that has gone out is awaited, or it could land after the undo. */
async function ask(socket: string, commands: string[], prefix = ''): Promise<string> {
  const [, host, port] = /^\[?([^/\]]+)\]?:(\d+)$/.exec(socket) ?? [];
  const address = port ? { host, port: Number(port) } : { path: socket };
  try {
    const connection = connect({ ...address, signal: AbortSignal.timeout(TIMEOUT) });
    const reply = await text(connection.end(`${commands.map((command) => prefix + command).join(';')}\n`));
    if (reply === '') throw new Error('it closed the connection');
    return reply;
  } catch (error) {
    const cause = messageOf(Object(error).cause ?? Object(error).code ?? error);
    throw new UnreachableError(
      `HAProxy at ${socket} did not answer (${cause}). Check that it runs, and that this user may open the socket.`,
    );
  }
}

function counted(stat: string): Server[] {
  return table(stat, ',', 'pxname', 'svname');
}

function table(lines: string, separator: string, backend: string, name: string): Server[] {
  const [header = [], ...rows] = lines
    .trim()
    .replace(/^# /, '')
    .split('\n')
    .map((line) => line.split(separator));
  return rows
    .map((row) => Object.fromEntries(header.map((column, index) => [column, row[index]])))
    .map((row) => ({ ...row, id: `${row[backend]}/${row[name]}` }));
}
