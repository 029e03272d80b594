import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { SlipwayEvent } from '../../core/run/events.js';

export interface Received {
  at: number;
  headers: IncomingHttpHeaders;
  text: string;
  body: { id: string; type: string; data: SlipwayEvent };
  status?: number;
}

/** A webhook on loopback. `answer` gives each request's status, or nothing to leave it hanging. */
export async function startReceiver(answer: (earlier: number) => number | undefined = () => 200) {
  const requests: Received[] = [];
  const server = createServer(async (request, response) => {
    const content = await text(request);
    const status = answer(requests.length);
    requests.push({ at: Date.now(), headers: request.headers, text: content, body: JSON.parse(content), status });
    if (status) response.writeHead(status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/secret-path`,
    requests,
    taken: (type: string) => requests.filter(({ body, status }) => status === 200 && body.type === `slipway.${type}`),
  };
}
