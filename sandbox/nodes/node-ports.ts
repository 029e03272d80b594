import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { listen, shut } from '../loopback.js';
import type { Machine, TrafficPolicy } from '../machine.js';

export interface Endpoint {
  pod: string;
  node: string;
  isServing(): boolean;
}

/** The pods that a Service sends to, in the whole cluster or on one node. */
export type Router = (service: string, node?: string) => Endpoint[];

/** One machine's NodePorts, as real loopback servers. */
export class NodePorts {
  readonly #machine: Machine;
  readonly #route: Router;
  readonly #ports = new Map<string, Promise<number>>();
  readonly #servers: Server[] = [];
  #closed = false;
  #turn = 0;

  constructor(machine: Machine, route: Router) {
    this.#machine = machine;
    this.#route = route;
  }

  open(service: string, policy: TrafficPolicy): Promise<number> {
    const key = `${service} ${policy}`;
    const port = this.#ports.get(key) ?? this.#listen(service, policy === 'Local' ? this.#machine.name : undefined);
    this.#ports.set(key, port);
    return port;
  }

  dropConnections(): void {
    for (const server of this.#servers) server.closeAllConnections();
  }

  close(): void {
    this.#closed = true;
    for (const server of this.#servers) shut(server);
  }

  async #listen(service: string, node: string | undefined): Promise<number> {
    const server = createServer((request, response) => this.#serve(this.#route(service, node), request, response));
    server.on('connection', (socket) => {
      if (!this.#machine.up) socket.resetAndDestroy();
    });
    const port = await listen(server);
    if (this.#closed) shut(server);
    else this.#servers.push(server);
    return port;
  }

  #serve(endpoints: Endpoint[], request: IncomingMessage, response: ServerResponse): void {
    const endpoint = endpoints[this.#turn++ % endpoints.length];
    const answer = () => {
      if (!endpoint?.isServing()) response.writeHead(502).end('The pod has gone\n');
      else response.writeHead(200).end(JSON.stringify({ pod: endpoint.pod, node: endpoint.node }));
    };
    const work = Number(/[?&]ms=(\d+)/.exec(request.url ?? '')?.[1] ?? 0);
    if (endpoint && work > 0) setTimeout(answer, work).unref();
    else answer();
  }
}
