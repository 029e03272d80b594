import { once } from 'node:events';
import { type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import { Agent, createServer, request as requestTo, type Server } from 'node:https';
import { Transform } from 'node:stream';
import { buffer, json } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createSecureContext } from 'node:tls';
import { timestamp } from '../../core/duration.js';
import { LOOPBACK } from '../../worker/programs/ports.js';
import { listen, shut } from '../loopback.js';
import type { Machine, Machines } from '../machine.js';
import { Faults, type Verdict } from './faults.js';

/** What has come through the cluster's kubeconfigs. Bytes are those of response bodies, as sent. */
export interface Usage {
  requests: number;
  bytes: number;
}

type Outgoing = Pick<IncomingMessage, 'method' | 'url' | 'headers'>;

const NODE_PROXY = /^\/api\/v1\/nodes\/([^/]+)\/proxy\/([^?]*)/;

/** Stands in front of the API server, to count requests, inject faults and answer for the kubelets. */
export class ApiProxy {
  readonly faults: Faults = new Faults();
  usage: Usage = { requests: 0, bytes: 0 };
  readonly #upstream: string;
  readonly #machines: Machines;
  readonly #agent: Agent;
  readonly #server: Server;

  /** It speaks TLS with the API server's own certificate, since kubectl sends no token over plain HTTP. */
  constructor(upstream: string, tls: { cert: string; key: string }, machines: Machines) {
    this.#upstream = upstream;
    this.#machines = machines;
    this.#agent = new Agent({ keepAlive: true, secureContext: createSecureContext({ ca: tls.cert }) });
    this.#server = createServer(tls, (request, response) => {
      this.#handle(request, response).catch(() => response.destroy());
    });
  }

  /** Returns its URL. */
  async start(): Promise<string> {
    return `https://${LOOPBACK}:${await listen(this.#server)}`;
  }

  reset(): void {
    this.faults.clear();
    this.usage = { requests: 0, bytes: 0 };
  }

  stop(): void {
    this.faults.clear();
    shut(this.#server);
    this.#agent.destroy();
  }

  async #handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    this.usage.requests++;
    const { method = 'GET', url: path = '/' } = request;
    const body = await buffer(request);
    const seen = { method, path, body: body.toString() };
    const fault = this.faults.intercept(seen);
    if (fault?.on === 'request' && !this.#passes(await fault.decide(), response)) return;

    const [, node, kubeletPath] = NODE_PROXY.exec(path) ?? [];
    if (node) return this.#answerForKubelet(node, kubeletPath, request, response);

    const reply = await this.#forward(request, body);
    try {
      if (fault?.on === 'reply' && !this.#passes(await fault.decide(), response)) return;
      await this.#relay(reply, response, () => this.faults.isSilenced(seen));
    } finally {
      reply.destroy();
    }
  }

  async #forward({ method, url: path, headers }: Outgoing, body: Buffer | string): Promise<IncomingMessage> {
    const outgoing = requestTo(this.#upstream, { method, path, headers, agent: this.#agent, servername: '' });
    // Once the reply has begun, a failure surfaces on its stream.
    outgoing.on('error', () => {}).end(body);
    const [reply] = await once(outgoing, 'response');
    return reply;
  }

  async #relay(reply: IncomingMessage, response: ServerResponse, isSilenced: () => boolean): Promise<void> {
    // A watch may have nothing to say for a long time, and its client waits for the headers.
    response.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
    let hasLost = false;
    const gate = new Transform({
      transform(chunk, _, done) {
        const isSilent = isSilenced();
        // No network leaves a gap in a stream and carries on.
        if (hasLost && !isSilent) return done(new Error('The watch has lost events'));
        hasLost ||= isSilent;
        done(null, isSilent ? undefined : chunk);
      },
    });
    const relayed = pipeline(reply, gate, response);
    reply.on('data', (chunk: Buffer) => {
      this.usage.bytes += chunk.length;
    });
    await relayed;
  }

  async #answerForKubelet(
    node: string,
    path: string | undefined,
    request: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> {
    const machine = this.#machines.find(node);
    if (!(await this.#mayProxy(node, request))) {
      this.#refuse(response, 403, `nodes "${node}" is forbidden: cannot get resource "nodes/proxy"`);
    } else if (path !== 'stats/summary') this.#refuse(response, 404, 'A simulated kubelet serves only stats/summary');
    else if (machine?.up && machine.summary) this.#send(response, 200, await summaryOf(machine, request));
    else this.#refuse(response, 503, `error trying to reach service: the kubelet of ${node} does not answer`);
  }

  async #mayProxy(name: string, { headers: { authorization = '' } }: IncomingMessage): Promise<boolean> {
    const url = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
    const spec = { resourceAttributes: { verb: 'get', resource: 'nodes', subresource: 'proxy', name } };
    const headers = { authorization, 'content-type': 'application/json' };
    const review = await json(await this.#forward({ method: 'POST', url, headers }, JSON.stringify({ spec })));
    return (review as { status?: { allowed?: boolean } }).status?.allowed === true;
  }

  #passes(verdict: Verdict, response: ServerResponse): boolean {
    if (verdict === 'drop') response.destroy();
    else if (verdict !== 'pass') this.#refuse(response, verdict.code, verdict.message, verdict.headers);
    return verdict === 'pass';
  }

  #refuse(response: ServerResponse, code: number, message: string, headers?: Record<string, string>): void {
    const reason = STATUS_CODES[code]?.replaceAll(' ', '');
    this.#send(response, code, { kind: 'Status', apiVersion: 'v1', status: 'Failure', code, reason, message }, headers);
  }

  #send(response: ServerResponse, code: number, body: object, headers?: Record<string, string>): void {
    const content = JSON.stringify(body);
    this.usage.bytes += Buffer.byteLength(content);
    response.writeHead(code, { 'content-type': 'application/json', ...headers }).end(content);
  }
}

/**
 * A kubelet gives the boot time only in its whole summary. With `only_cpu_and_memory` it gives the root cgroup's time,
 * which on Linux is a file's modification time and can be as late as now.
 */
async function summaryOf(machine: Machine, { url = '' }: IncomingMessage): Promise<object> {
  const figures = await machine.summary?.();
  const startTime = timestamp(url.includes('only_cpu_and_memory=true') ? Date.now() : machine.bootedAt);
  return { ...figures, node: { startTime, ...figures?.node } };
}
