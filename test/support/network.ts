// Certificates, servers and proxies on loopback.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { connect, createServer as createTcpServer, isIP } from 'node:net';
import { generate } from 'selfsigned';
import { onTestFinished } from 'vitest';

/** Reaches this machine's own servers, and yet is not loopback to a proxy rule. */
export const AFAR = '0.0.0.0';

export interface Certificate {
  cert: string;
  key: string;
}

/** With no `hosts`, an authority. */
export async function certify(name: string, ca?: Certificate, hosts?: string[]): Promise<Certificate> {
  const altNames = hosts?.map((host) => (isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }));
  const extensions = [
    { name: 'basicConstraints', cA: !hosts },
    ...(altNames?.length ? [{ name: 'subjectAltName', altNames }] : []),
  ];
  const made = await generate([{ name: 'commonName', value: name }], {
    keyType: 'ec',
    algorithm: 'sha256',
    ca,
    extensions,
  });
  return { cert: `${made.cert.trim()}\n`, key: made.private };
}

/** Listens until the test ends, and returns the port. */
export async function open(server): Promise<number> {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

/** Whatever host is asked for, the tunnel ends on loopback. */
function tunnel(client, port: number, greeting: string | Buffer) {
  const upstream = connect(port, '127.0.0.1', () => {
    client.write(greeting);
    upstream.pipe(client).pipe(upstream);
  });
  upstream.on('error', () => client.destroy());
  client.on('error', () => {}).on('close', () => upstream.destroy());
}

/** `asked` lists the `host:port` of each tunnel and plain request. With `answer: 0` it stays silent. */
export async function startProxy({
  login,
  answer = 200,
  tls,
}: {
  login?: string;
  answer?: number;
  tls?: Certificate;
} = {}) {
  const asked: string[] = [];
  const server = (tls ? createSecureServer(tls) : createServer())
    .on('request', (incoming, outgoing) => {
      const { host, port, pathname } = new URL(incoming.url);
      asked.push(host);
      const options = { host: '127.0.0.1', port, path: pathname, method: incoming.method, headers: incoming.headers };
      incoming.pipe(request(options, (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers))));
    })
    .on('connect', ({ url, headers }, client) => {
      asked.push(url);
      const status = login && headers['proxy-authorization'] !== `Basic ${btoa(login)}` ? 407 : answer;
      if (status === 200) tunnel(client, Number(url.split(':').at(-1)), 'HTTP/1.1 200 OK\r\n\r\n');
      else if (status) client.end(`HTTP/1.1 ${status} No\r\ncontent-length: 2\r\n\r\n{}`);
    });
  return { asked, host: `127.0.0.1:${await open(server)}` };
}

/** SOCKS 5, for requests that name their host. */
export async function startSocksProxy() {
  const asked: string[] = [];
  const server = createTcpServer(async (client) => {
    await once(client, 'data');
    client.write(Buffer.from([5, 0]));
    const [wish] = await once(client, 'data');
    const port = wish.readUInt16BE(wish.length - 2);
    asked.push(`${wish.subarray(5, -2)}:${port}`);
    tunnel(client, port, Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
  });
  return { asked, host: `127.0.0.1:${await open(server)}` };
}
