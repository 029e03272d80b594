import { expect, it } from 'vitest';
import { mergePolicies } from '../../../core/fleet/schema/policy.js';
import { timedWait, unseenServices } from '../../../core/services.js';

const service = (spec = {}, ingress = [{ ip: '192.0.2.1' }]) => ({
  spec: { type: 'LoadBalancer', ports: [{ nodePort: 30080 }], ...spec },
  status: { loadBalancer: { ingress } },
});

it.each([
  ['no balancer is known', service(), [], true],
  ['a target leads to another port', service(), [{ port: 30443 }], true],
  ['a target leads to its node port', service(), [{ port: 30080 }], false],
  ['a pool holds the whole machine', service(), [{}], false],
  ['it has a class of its own beside such a pool', service({ loadBalancerClass: 'metallb' }), [{}], true],
  ['its host name is a known one', service({}, [{ hostname: 'x.known' }]), [], false],
  ['it has no address yet', service({}, []), [], false],
  ['it is no LoadBalancer', service({ type: 'NodePort' }), [], false],
])('tells whether a Service is unseen when %s', (_, given, targets, isUnseen) => {
  expect(unseenServices([given], targets, /\.known$/)).toEqual(isUnseen ? [given] : []);
});

it.each([
  [undefined, [], 0],
  [undefined, ['shop'], 30_000],
  [0, ['shop'], 0],
  [5000, ['shop'], 5000],
  [60_000, [], 60_000],
])('with a wait of %s and unseen Services %j, waits %d ms', (wait, unseen, expected) => {
  expect(timedWait(mergePolicies([wait === undefined ? {} : { loadBalancers: { wait } }]), unseen)).toBe(expected);
});
