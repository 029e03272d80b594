import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { PermanentError, RefusedError, UsageError } from '../../../core/errors.js';
import { azureProvider } from '../../../providers/azure/index.js';
import { CUSTOM_CLOUD } from '../../../sandbox/azure/clouds.js';
import { azureScene, call } from '../../support/azure.js';

afterEach(() => vi.unstubAllEnvs());

describe('the Azure provider', () => {
  it.each([
    ['AzureCloud', 'login.microsoftonline.com', 'management.azure.com', 'management.azure.com'],
    ['usgovernment', 'login.microsoftonline.us', 'management.usgovcloudapi.net', 'management.usgovcloudapi.net'],
    ['china', 'login.chinacloudapi.cn', 'management.chinacloudapi.cn', 'management.chinacloudapi.cn'],
    [CUSTOM_CLOUD, 'login.stack.example', 'management.stack.example', 'audience.stack.example'],
  ])('asks only for the hosts and scope of %j, with all three SDKs', async (cloud, login, manager, audience) => {
    const { azure, node, nodes, reboots, machines, balancers, supply, diagnose } = await azureScene({ cloud });
    const operation = await machines.reboot(node(), call);
    await machines.rebootFailure?.(node(), operation ?? '', call);
    await balancers.find(node(), call);
    await supply.add(node(), await supply.prepare(node(), call), call);
    await diagnose(nodes, call);

    expect(reboots()).toEqual([1, 0, 0]);
    for (const service of [/Microsoft\.Compute/, /Microsoft\.Network/, /Microsoft\.ContainerService/, /operations/]) {
      expect(azure.callsTo(service)).not.toEqual([]);
    }
    expect(new Set(azure.calls.map(({ host }) => host))).toEqual(new Set([login, manager]));
    expect(azure.tokenRequests).toEqual([{ host: login, scope: `https://${audience}/.default` }]);
    expect(azure.refusedHosts).toEqual([]);
  });

  it('serves two clouds in one process, each with an identity of its own', async () => {
    const { azure, site, node, newProvider } = await azureScene({ cloud: 'usgovernment', nodes: 1 });
    await azure.addPool(site, { cloud: 'china', name: 'east', nodes: 1 });
    const env = {
      AZURE_TENANT_ID: 'sandbox.login.microsoftonline.us',
      AZURE_CHINA_TENANT_ID: 'sandbox.login.chinacloudapi.cn',
      AZURE_CHINA_CLIENT_ID: azure.env.AZURE_CLIENT_ID,
      AZURE_CHINA_CLIENT_SECRET: azure.env.AZURE_CLIENT_SECRET,
    };
    await newProvider(env, 'usgovernment').machines.reboot(node(0), call);
    await newProvider(env, 'china').machines.reboot(node(1), call);
    expect(azure.callsTo(/restart$/)).toMatchObject([
      { host: 'management.usgovcloudapi.net', status: 202 },
      { host: 'management.chinacloudapi.cn', status: 202 },
    ]);
  });

  it("never lets the SDK's chain send one cloud's secret to another's authority", async () => {
    const { azure, node, newProvider } = await azureScene({ cloud: 'china' });
    const { machines } = newProvider({ AZURE_CHINA_TENANT_ID: 'east', AZURE_CHINA_CLIENT_ID: 'east' });
    await expect(machines.reboot(node(), call)).rejects.toThrow(/AZURE_CLIENT_SECRET belongs to another identity/);
    expect(azure.calls).toEqual([]);
  });

  it("signs in with a workload identity at the cloud's own authority", async () => {
    const { azure, node, reboots, newProvider } = await azureScene({ cloud: 'usgovernment' });
    const tokenFile = join(dirname(azure.env.NODE_EXTRA_CA_CERTS ?? ''), 'federated-token');
    writeFileSync(tokenFile, 'a-service-account-token');
    vi.stubEnv('AZURE_TOKEN_CREDENTIALS', 'WorkloadIdentityCredential');
    vi.stubEnv('AZURE_FEDERATED_TOKEN_FILE', tokenFile);
    vi.stubEnv('HTTPS_PROXY', azure.env.HTTPS_PROXY);
    await newProvider({ AZURE_CLIENT_SECRET: '' }).machines.reboot(node(), call);
    expect(reboots()).toEqual([1, 0]);
    expect(azure.tokenRequests.map(({ host }) => host)).toEqual(['login.microsoftonline.us']);
  });

  it('fails on a bad cloud setting as soon as it is made', () => {
    expect(() => azureProvider({ type: 'azure' }, { ARM_ENVIRONMENT: 'usgovernmnet' })).toThrow(UsageError);
  });

  it('makes no call for a node whose region lies in another cloud, and names that cloud', async () => {
    const { azure, node, nodes, newProvider } = await azureScene({ cloud: 'usgovernment' });
    const { machines, balancers, supply, diagnose } = newProvider({}, 'public');
    expect(machines.obstacle?.(node())?.remedy).toContain('AzureUSGovernment');
    await expect(machines.reboot(node(), call)).rejects.toThrow(RefusedError);
    await expect(supply.prepare(node(), call)).rejects.toThrow(/usgovvirginia, which is not part of AzureCloud/);
    await expect(balancers.find(node(), call)).rejects.toThrow(/not part of AzureCloud/);
    expect(await diagnose(nodes, call)).toMatchObject([{ check: 'Azure cloud', status: 'failed' }]);
    expect(azure.calls).toEqual([]);
  });

  it('explains a subscription that belongs to another cloud, and does not take its balancer for deleted', async () => {
    const { node, balancers, newProvider } = await azureScene({ cloud: 'usgovernment' });
    const targets = await balancers.find(node(), call);
    node().metadata.labels = {};
    const states = newProvider({}, 'public').balancers.states(node(), targets, call);
    await expect(states).rejects.toThrow(
      /SubscriptionNotFound.*another Azure cloud: Slipway used AzureCloud, from provider/,
    );
    await expect(states).rejects.toThrow(PermanentError);
  });

  it.each([
    [{ AZURE_TENANT_ID: 'sandbox.login.microsoftonline.us' }, /AADSTS900382.*another Azure cloud/],
    [{ AZURE_CLIENT_SECRET: 'hunter2' }, /AADSTS7000215.*Check the worker's Azure credentials/],
    [{ AZURE_CLIENT_ID: '' }, /AZURE_CLIENT_SECRET is set without/],
    [{ AZURE_CLIENT_SECRET: '' }, /No Azure credentials were found/],
    [{ NODE_EXTRA_CA_CERTS: 'missing.pem' }, /missing.pem, which cannot be read/],
  ])('takes a sign-in that fails with %j as a definite refusal', async (env, message) => {
    const { azure, node, newProvider } = await azureScene();
    vi.stubEnv('AZURE_CLIENT_ID', '');
    const error = await newProvider(env)
      .machines.reboot(node(), call)
      .catch((thrown) => thrown);
    expect(error).toMatchObject({ transient: false, message: expect.stringMatching(message) });
    expect(error.message).not.toContain('hunter2');
    expect(azure.callsTo(/restart$/)).toEqual([]);
  });
});

describe('the Azure sandbox', () => {
  it("refuses and records a host that is not Azure's", async () => {
    const { azure, node, newProvider } = await azureScene();
    const { machines } = newProvider({}, { ...CUSTOM_CLOUD, authority: 'https://login.unknown.invalid' });
    await expect(machines.reboot(node(), call)).rejects.toMatchObject({ transient: true });
    expect(new Set(azure.refusedHosts)).toEqual(new Set(['login.unknown.invalid']));
    expect(azure.calls).toEqual([]);
  });
});
