import { existsSync } from 'node:fs';
import { rootCertificates, type SecureContextOptions } from 'node:tls';
import { readAccessFile } from './kubeconfig-file.js';

/** Where Debian, Red Hat and macOS keep the authorities that the system trusts. */
const SYSTEM_BUNDLES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt', '/etc/ssl/cert.pem'];

/** kubectl trusts any certificate that it is given, not only a root; and given none, what the system trusts. */
export function trusting(given: string | undefined, env = process.env): SecureContextOptions {
  const bundles = [env.SSL_CERT_FILE || SYSTEM_BUNDLES.find(existsSync), env.NODE_EXTRA_CA_CERTS];
  const read = (path?: string) => (path && existsSync(path) ? readAccessFile(path) : []);
  return { ca: given ?? [...rootCertificates, ...bundles.flatMap(read)], allowPartialTrustChain: true };
}
