import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf } from '../../core/errors.js';
import { DroppedReply, Faults } from './faults.js';
import { type AwsCall, failure, type Handlers, type Reply, readCall, ServiceError, success } from './wire.js';

/** One loopback port for every service. It records each call and applies the faults; it checks no signature. */
export class Endpoint {
  readonly calls: AwsCall[] = [];
  readonly faults: Faults = new Faults();
  readonly #handlers = new Map<string, Handlers[string]>();
  readonly #server: Server = createServer((request, response) => {
    this.#serve(request, response).catch(() => response.destroy());
  });

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  handle(handlers: Handlers): void {
    for (const [action, handler] of Object.entries(handlers)) this.#handlers.set(action, handler);
  }

  async listen(): Promise<void> {
    // A connection that the server closes just as it is reused would look like a lost reply.
    this.#server.keepAliveTimeout = 0;
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
  }

  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#server.closeAllConnections();
    await closed;
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const connection = new AbortController();
    response.on('close', () => connection.abort());
    const call = await readCall(request);
    this.calls.push(call);
    const reply = await this.#answer(call, connection.signal);
    if (reply) response.writeHead(reply.status, reply.headers).end(reply.body);
    else response.destroy();
  }

  async #answer(call: AwsCall, hungUp: AbortSignal): Promise<Reply | undefined> {
    try {
      const handler = this.#handlers.get(call.action);
      if (!handler) throw new ServiceError('InvalidAction', `The sandbox does not simulate ${call.action}.`);
      await this.faults.apply(call, false);
      if (hungUp.aborted) throw new DroppedReply();
      const result = await handler(call, hungUp);
      await this.faults.apply(call, true);
      call.outcome = 'ok';
      return success(call, result);
    } catch (error) {
      const fault = error instanceof ServiceError ? error : new ServiceError('InternalFailure', messageOf(error), 500);
      call.outcome = error instanceof DroppedReply ? 'dropped' : fault.code;
      return error instanceof DroppedReply ? undefined : failure(call, fault);
    }
  }
}
