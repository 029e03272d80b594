// The `oidc` auth-provider. The official client can tell when a token expires, but its renewal always throws.
import { accessSync, constants, writeFileSync } from 'node:fs';
import fetch, { type RequestInit, type Response } from 'node-fetch';
import pLimit from 'p-limit';
import { visit } from 'yaml';
import * as z from 'zod';
import { type Millis, SECOND } from '../../core/duration.js';
import { messageOf, UnreachableError, UsageError } from '../../core/errors.js';
import { RoutingAgent } from '../../core/routing-agent.js';
import type { Issued } from './credentials.js';
import type { ClusterAccess } from './kubeconfig.js';
import { pemOf, readDocuments, readKubeconfig } from './kubeconfig-file.js';
import { trusting } from './trust.js';

type Settings = Record<string, string | null | undefined>;

const tokensSchema = z.object({ id_token: z.string(), refresh_token: z.string().nullish() });

/** A refresh token may be good for one use, and several clusters may share it. */
const inTurn = pLimit(1);

export function oidcToken({ userSource, env }: ClusterAccess, margin: Millis): Promise<Issued> {
  return inTurn(async () => {
    // kubectl may have renewed the tokens since the file was read.
    const { path, users } = readKubeconfig(userSource?.path ?? '');
    const provider = users.find(({ name }) => name === userSource?.name)?.user?.['auth-provider'];
    if (provider?.name !== 'oidc') {
      throw new UsageError(`kubectl has dropped the auth-provider "${provider?.name}". Use its exec plugin instead.`);
    }
    const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
    const issued = (token: string) => ({ token, expiresAt: OpenIDConnectAuth.expirationFromToken(token) * SECOND });
    try {
      const stored = issued(provider.config?.['id-token'] ?? '');
      return stored.expiresAt - margin > Date.now() ? stored : issued(await renew(provider.config ?? {}, path, env));
    } catch (error) {
      // A parser's message would quote the token or the answer.
      const cause =
        error instanceof SyntaxError || error instanceof z.ZodError ? 'no ID token could be read' : messageOf(error);
      throw new UnreachableError(
        `The OIDC token in ${path} cannot be renewed (${cause}). Log in again, and check with kubectl get nodes.`,
      );
    }
  });
}

/** Stores the new tokens as kubectl does, which would otherwise be left with a refresh token that is spent. */
async function renew(settings: Settings, path: string, env?: NodeJS.ProcessEnv): Promise<string> {
  const spent = settings['refresh-token'];
  if (!spent) throw new Error('it has no refresh-token');
  accessSync(path, constants.W_OK);
  const tokens = await redeem(spent, settings, env);
  const documents = readDocuments(path);
  visit(documents[0] ?? null, {
    Map(_, map) {
      if (map.get('refresh-token') !== spent) return;
      map.set('id-token', tokens.id_token);
      map.set('refresh-token', tokens.refresh_token || spent);
    },
  });
  writeFileSync(path, documents.map((document) => document.toString({ lineWidth: 0 })).join(''));
  return tokens.id_token;
}

async function redeem(refreshToken: string, settings: Settings, env?: NodeJS.ProcessEnv) {
  const ca = pemOf(settings['idp-certificate-authority-data'], settings['idp-certificate-authority']);
  const agent = new RoutingAgent({ env, ...trusting(ca, env) });
  const ask = (url: string, request?: RequestInit) => fetch(url, { agent, timeout: 30 * SECOND, ...request });
  const contentOf = async (answer: Response) => {
    if (answer.ok) return JSON.parse(await answer.text());
    throw new Error(`the identity provider answered ${answer.status}`);
  };
  const issuer = settings['idp-issuer-url']?.replace(/\/$/, '');
  const { token_endpoint: endpoint } = await contentOf(await ask(`${issuer}/.well-known/openid-configuration`));

  const grant = { grant_type: 'refresh_token', refresh_token: refreshToken };
  const post = (fields: object, headers = {}) =>
    ask(endpoint, { method: 'POST', redirect: 'manual', headers, body: new URLSearchParams({ ...grant, ...fields }) });
  const [id, secret] = [settings['client-id'] ?? '', settings['client-secret'] ?? ''];
  // Some providers want the client named in a header, and others in the form. kubectl tries them in this order.
  const first = await post({}, { authorization: `Basic ${btoa([id, secret].map(encodeURIComponent).join(':'))}` });
  const answer = first.ok ? first : await post({ client_id: id, ...(secret && { client_secret: secret }) });
  return tokensSchema.parse(await contentOf(answer));
}
