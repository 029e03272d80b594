// An HTTPS proxy on loopback that answers for the hosts itself. It opens no connection to anywhere.
import { writeFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../core/errors.js';
import { listen } from '../loopback.js';
import { scratchFolder } from '../scratch.js';
import { fault, type WireReply, type WireRequest } from './wire.js';

export interface ProxyOptions {
  hosts: string[];
  /** With no reply, the connection is cut. */
  answer(request: WireRequest): WireReply | undefined;
  onRefused(host: string): void;
}

export interface LoopbackProxy {
  url: string;
  certificateFile: string;
  close(): Promise<void>;
}

export async function startProxy({ hosts, answer, onRefused }: ProxyOptions): Promise<LoopbackProxy> {
  const { cert, key } = await certificateFor(hosts);
  const folder = await scratchFolder();
  const certificateFile = join(folder.path, 'certificate.pem');
  await writeFile(certificateFile, cert);

  const services = createSecureServer({ cert, key }, (incoming, outgoing) => void serve(incoming, outgoing, answer));
  const tunnels = new Set<Duplex>();
  const front = createServer((incoming, outgoing) => {
    onRefused(incoming.headers.host ?? '');
    outgoing.writeHead(403).end();
  });
  front.on('connect', ({ url = '' }, socket) => {
    tunnels.add(socket);
    socket.on('error', () => socket.destroy()).on('close', () => tunnels.delete(socket));
    const host = url.replace(/:443$/, '');
    if (hosts.includes(host)) {
      socket.write('HTTP/1.1 200 Connection Established\r\n\r\n');
      services.emit('connection', socket);
    } else {
      onRefused(host);
      socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    }
  });

  return {
    url: `http://127.0.0.1:${await listen(front)}`,
    certificateFile,
    async close() {
      const closed = new Promise((resolve) => front.close(resolve));
      for (const tunnel of tunnels) tunnel.destroy();
      await Promise.all([closed, folder.remove()]);
    },
  };
}

async function serve(incoming: IncomingMessage, outgoing: ServerResponse, answer: ProxyOptions['answer']) {
  const { method = 'GET', headers } = incoming;
  const reply = await text(incoming)
    .then((body) => answer({ method, url: new URL(`https://${headers.host}${incoming.url}`), headers, body }))
    .catch((error) => fault(400, 'BadRequest', messageOf(error)));
  if (!reply) return void outgoing.destroy();
  outgoing.writeHead(reply.status, { ...(reply.body && { 'content-type': 'application/json' }), ...reply.headers });
  outgoing.end(reply.body && JSON.stringify(reply.body));
}

/** The key stays in memory, and the certificate can sign no other. */
async function certificateFor(hosts: string[]): Promise<{ cert: string; key: string }> {
  const { generate } = await import('selfsigned');
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'Slipway sandbox Azure' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [
      { name: 'basicConstraints', cA: false },
      { name: 'subjectAltName', altNames: hosts.map((value) => ({ type: 2, value })) },
    ],
  });
  return { cert, key };
}
