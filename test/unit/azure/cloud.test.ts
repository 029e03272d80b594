import { describe, expect, it } from 'vitest';
import { UsageError } from '../../../core/errors.js';
import type { AzureSettings } from '../../../core/fleet/model.js';
import { azureCloudNamed, chooseAzureCloud, explainAzureCloudName } from '../../../providers/azure/cloud.js';

const choose = (env: Record<string, string>, cloud?: AzureSettings['cloud']) =>
  chooseAzureCloud({ type: 'azure', cloud }, env);

describe('the name of an Azure cloud', () => {
  it.each([
    ['AzureCloud', ['AzureCloud', 'AzurePublicCloud', 'public', 'global', 'AZURE_PUBLIC_CLOUD']],
    ['AzureUSGovernment', ['AzureUSGovernmentCloud', 'usgovernment', 'AZURE_US_GOVERNMENT', ' azureusgovernment\n']],
    ['AzureChinaCloud', ['azurechinacloud', 'China', 'AZURE_CHINA_CLOUD']],
  ])('is %s in every usual spelling', (name, spellings) => {
    expect(spellings.map((spelling) => azureCloudNamed(spelling)?.name)).toEqual(spellings.map(() => name));
  });

  it.each(['', 'azure', 'cloud', 'AzureGermanCloud', 'AzureStackCloud', 'constructor'])('is not %j', (name) => {
    expect(azureCloudNamed(name)).toBeUndefined();
  });

  it.each([
    ['AzureUSGoverment', 'Did you mean "AzureUSGovernment"?'],
    [btoa('AzureUSGovernment\n'), 'It decodes to "AzureUSGovernment"'],
    [btoa('somewhere else'), 'looks base64-encoded'],
    ['mars', 'Use AzureCloud, AzureUSGovernment or AzureChinaCloud'],
  ])('is explained when it is %s', (name, hint) => {
    expect(explainAzureCloudName(name)).toContain(hint);
  });
});

describe('choosing a cloud', () => {
  it.each(['ARM_CLOUD', 'ARM_ENVIRONMENT', 'AZURE_ENVIRONMENT', 'AZURE_CLOUD'])('reads %s', (variable) => {
    expect(choose({ ARM_CLOUD: '', [variable]: 'usgovernment' })).toEqual({
      source: variable,
      cloud: {
        name: 'AzureUSGovernment',
        resourceManager: 'https://management.usgovcloudapi.net',
        authority: 'https://login.microsoftonline.us',
        scope: 'https://management.usgovcloudapi.net/.default',
      },
    });
  });

  it('lets the fleet file overrule the whole environment', () => {
    const env = { ARM_CLOUD: 'nonsense', AZURE_AUTHORITY_HOST: 'https://login.microsoftonline.com/' };
    expect(choose(env, 'china').cloud.name).toBe('AzureChinaCloud');
  });

  it('follows the authority that workload identity injects, and takes the public cloud only when nothing is set', () => {
    expect(choose({ AZURE_AUTHORITY_HOST: 'https://login.microsoftonline.us/' }).cloud.name).toBe('AzureUSGovernment');
    expect(choose({}).cloud.name).toBe('AzureCloud');
  });

  it.each([
    [{ ARM_ENVIRONMENT: 'usgovernmnet' }, /ARM_ENVIRONMENT: .* Did you mean "usgovernment"/],
    [{ ARM_CLOUD: 'china', AZURE_CLOUD: 'nonsense' }, /AZURE_CLOUD: "nonsense" is not/],
    [
      { ARM_CLOUD: 'public', ARM_ENVIRONMENT: 'china' },
      /ARM_CLOUD names AzureCloud, but ARM_ENVIRONMENT names AzureChina/,
    ],
    [{ ARM_CLOUD: 'china', AZURE_AUTHORITY_HOST: 'https://login.microsoftonline.us' }, /but AZURE_AUTHORITY_HOST/],
    [{ AZURE_AUTHORITY_HOST: 'https://login.stack.example' }, /not the sign-in host of a known/],
    [{ AZURE_ENVIRONMENT_FILEPATH: 'stack.json' }, /points at a custom Azure cloud/],
  ])('refuses %j', (env, message) => {
    expect(() => choose(env)).toThrow(message);
    expect(() => choose(env)).toThrow(UsageError);
  });

  it("takes a custom cloud's scope from its audience, or else from its resource manager", () => {
    const stack = { resourceManager: 'https://arm.stack.example/', authority: 'https://login.stack.example' };
    expect(choose({}, stack).cloud.scope).toBe('https://arm.stack.example/.default');
    expect(choose({}, { ...stack, audience: 'https://api.example/1/' }).cloud.scope).toBe(
      'https://api.example/1/.default',
    );
  });

  it.each([
    ['https://management.usgovcloudapi.net', 'https://login.microsoftonline.com', /mixes endpoints/],
    ['http://arm.stack.example', 'https://login.stack.example', /resourceManager must be a plain https address/],
  ])('refuses a custom cloud of %s and %s', (resourceManager, authority, message) => {
    expect(() => choose({}, { resourceManager, authority })).toThrow(message);
  });
});
