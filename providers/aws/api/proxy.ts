import { Agent } from 'node:https';
import { HttpsProxyAgent } from 'hpagent';
import { isExempt, proxyOf } from '../../../core/proxy.js';

/** The SDK takes one agent for all hosts, so this one applies `NO_PROXY` as it connects. */
export function proxyAgentFor(env: NodeJS.ProcessEnv): Agent | undefined {
  const proxy = proxyOf(env);
  if (!proxy) return undefined;
  const agent: Agent = new HttpsProxyAgent({ proxy });
  const tunnel = agent.createConnection;
  agent.createConnection = (options, done) =>
    (isExempt(options.host ?? '', env) ? Agent.prototype.createConnection : tunnel).call(agent, options, done);
  return agent;
}
