// One HAProxy instance. A server goes to `drain` and then to `maint`: the first alone still admits sticky clients, and
// the second at once would cut open connections under `on-marked-down shutdown-sessions`.
import type { Target } from '../../core/mark.js';
import type { Node } from '../../core/objects/kinds.js';
import { nameOf } from '../../core/objects/pods.js';
import { count, listSome } from '../../core/text.js';
import type { Finding, LoadBalancers, TargetState } from '../provider.js';
import { type Reading, read, type Server } from './runtime-api.js';

/** Bits of `srv_admin_state`. `CONFIGURED` is the `disabled` keyword, and stays set when a command enables the server. */
const [MAINT, CONFIGURED, DRAIN] = [1, 4, 8];
/** Bits of `srv_check_state`: configured and enabled. */
const CHECKED = 6;
/** Seconds for which a process from before a reload, if it cannot be asked, is taken to hold connections. */
const OLD_PROCESS_GRACE = 30;

export class HaproxyInstance implements LoadBalancers {
  readonly #socket: string;
  /** Servers seen in `maint` and idle, by process. That process can leave nothing behind when it is reloaded. */
  readonly #emptied = new Set<string>();

  constructor(socket: string) {
    this.#socket = socket;
  }

  async find(node: Node): Promise<(Target & { lastHealthy: boolean })[]> {
    const { pid, servers } = await read(this.#socket);
    const own = servers.filter((server) => belongsTo(node, server));
    const served = new Set(servers.filter((it) => isServing(it) && !own.includes(it)).map(({ be_name }) => be_name));
    return own.map((server) => {
      this.#emptied.delete(`${pid} ${server.id}`);
      return {
        balancer: `${this.#socket} ${server.be_name}`,
        id: server.id,
        port: Number(server.srv_port) || undefined,
        healthCheckPort: Number(server.srv_check_port) || undefined,
        drainTime: 0,
        healthy: isServing(server),
        departing: has(server, MAINT | DRAIN) || undefined,
        asFound: { pid, admin: Number(server.srv_admin_state) },
        lastHealthy: isServing(server) && !served.has(server.be_name),
      };
    });
  }

  async deregister(_node: Node, targets: Target[]): Promise<void> {
    const reading = await read(this.#socket);
    const commands = locate(targets, reading).flatMap(({ target, server }) => {
      if (has(server, MAINT) || (has(server, DRAIN) && !isDueForMaint(server, target))) return [];
      return `set server ${server.id} state ${has(server, DRAIN) ? 'maint' : 'drain'}`;
    });
    await reading.send(commands);
  }

  async states(_node: Node, targets: Target[]): Promise<TargetState[]> {
    const { pid, uptime, servers, oldServers } = await read(this.#socket);
    return targets.map((target) => {
      const { id, asFound } = target;
      const server = servers.find((candidate) => candidate.id === id);
      if (server && !has(server, MAINT | DRAIN)) return healthOf(server);
      if (server && !has(server, MAINT) && isDueForMaint(server, target)) return 'unchecked';
      const mayLinger = oldServers
        ? oldServers.some((old) => old.id === id && !isIdle(old))
        : pid !== asFound?.pid && uptime < OLD_PROCESS_GRACE && !this.#emptied.has(`${asFound?.pid} ${id}`);
      if (mayLinger || (server && !isIdle(server))) return 'draining';
      this.#emptied.add(`${pid} ${id}`);
      return server && !isNewlyDisabled(server, target) ? 'absent' : 'deleted';
    });
  }

  async register(_node: Node, targets: Target[]): Promise<void> {
    const reading = await read(this.#socket);
    const commands = locate(targets, reading).flatMap(({ target, server }) => {
      if (!has(server, MAINT | DRAIN) || isNewlyDisabled(server, target)) return [];
      // Out of `maint` a server counts as up before any check has passed, and would get requests that it cannot serve.
      const viaDown = has(server, MAINT) && isChecked(server) ? ['state drain', 'health down'] : [];
      return [...viaDown, 'state ready'].map((change) => `set server ${server.id} ${change}`);
    });
    await reading.send(commands);
  }

  async diagnose(nodes: Node[]): Promise<Finding[]> {
    const { servers, oldServers } = await read(this.#socket);
    const check = `Balancer haproxy ${this.#socket}`;
    const held = nodes.filter((node) => servers.some((server) => belongsTo(node, server))).map(nameOf);
    if (held.length === 0 && nodes.length > 0) {
      const message = "No server has a node's name or one of its addresses, so nothing would be drained.";
      return [{ check, status: 'warning', message, fix: 'Name each server as its node, or check the socket.' }];
    }
    const sight = oldServers ? 'shows' : 'does not show';
    const message = `Level admin, with servers of ${count(held.length, 'node')} (${listSome(held)}). It ${sight} processes from before a reload.`;
    return [{ check, status: 'ok', message }];
  }
}

/** Commands name only servers that HAProxy itself has listed, whatever a mark says. */
function locate(targets: Target[], { servers }: Reading): { target: Target; server: Server }[] {
  return targets.flatMap((target) =>
    servers.filter(({ id }) => id === target.id).map((server) => ({ target, server })),
  );
}

function belongsTo(node: Node, { srv_name, srv_addr, srv_fqdn }: Server): boolean {
  const names = [nameOf(node), ...(node.status?.addresses ?? []).map(({ address }) => address.toLowerCase())];
  return [srv_name, srv_addr, srv_fqdn].some((name) => name && names.includes(name.toLowerCase()));
}

function has(server: Server, bits: number): boolean {
  return (Number(server.srv_admin_state) & bits) !== 0;
}

function isServing(server: Server): boolean {
  return server.srv_op_state === '2' && !has(server, ~CONFIGURED) && server.srv_uweight !== '0';
}

function isChecked(server: Server): boolean {
  return (Number(server.srv_check_state) & CHECKED) === CHECKED;
}

function isIdle({ scur, qcur }: Server): boolean {
  return scur === '0' && qcur === '0';
}

/** Once it is idle, or sticky clients keep coming so that it may never be. An administrator's drain stays a drain. */
function isDueForMaint(server: Server, { asFound }: Target): boolean {
  const stillGetsClients = server.lastsess !== '-1' && Number(server.lastsess) + 1 < Number(server.lastchg);
  return !(Number(asFound?.admin) & DRAIN) && (isIdle(server) || stillGetsClients);
}

/** A reload has brought a configuration that disables it. */
function isNewlyDisabled(server: Server, { asFound }: Target): boolean {
  return has(server, CONFIGURED) && !(Number(asFound?.admin) & CONFIGURED);
}

function healthOf(server: Server): TargetState {
  if (server.status === 'no check') return 'unchecked';
  // "UP 1/3" is one failure from down, which is also how a new process starts every server.
  return server.status === 'UP' ? 'healthy' : 'unhealthy';
}
