// Which Azure cloud to talk to. A wrong guess sends credentials to another cloud, so doubt is always an error.
import * as z from 'zod';
import { UsageError } from '../../core/errors.js';
import { didYouMean, plainText } from '../../core/text.js';

/** The three addresses that always belong together. None ends in a slash. */
export interface AzureCloud {
  name: string;
  resourceManager: string;
  authority: string;
  scope: string;
}

export interface ChosenCloud {
  cloud: AzureCloud;
  /** The setting that chose it, to follow the word "from". */
  source: string;
}

type Endpoints = { resourceManager: string; authority: string; audience?: string };

function known(name: string, manager: string, authority: string): AzureCloud {
  const resourceManager = `https://${manager}`;
  return { name, resourceManager, authority: `https://${authority}`, scope: `${resourceManager}/.default` };
}

const PUBLIC = known('AzureCloud', 'management.azure.com', 'login.microsoftonline.com');
const GOVERNMENT = known('AzureUSGovernment', 'management.usgovcloudapi.net', 'login.microsoftonline.us');
const CHINA = known('AzureChinaCloud', 'management.chinacloudapi.cn', 'login.chinacloudapi.cn');

export const AZURE_CLOUDS: readonly AzureCloud[] = [PUBLIC, GOVERNMENT, CHINA];

/** By what remains of a name without case, punctuation, a leading "Azure" and a trailing "Cloud". */
const STEMS = new Map([
  [PUBLIC, ['public', 'global']],
  [GOVERNMENT, ['usgovernment', 'usgov', 'government']],
  [CHINA, ['china']],
]);
const OTHER_AUTHORITIES = new Map([
  [PUBLIC, ['login.windows.net', 'login.microsoft.com']],
  [GOVERNMENT, ['login.usgovcloudapi.net']],
  [CHINA, ['login.partner.microsoftonline.cn']],
]);
const LONG_NAMES = [...AZURE_CLOUDS.map(({ name }) => name), 'AzurePublicCloud', 'AzureUSGovernmentCloud'];
const NAME_VARIABLES = ['ARM_CLOUD', 'ARM_ENVIRONMENT', 'AZURE_ENVIRONMENT', 'AZURE_CLOUD'];
/** How other tools are pointed at a custom cloud. */
const CUSTOM_VARIABLES = ['AZURE_ENVIRONMENT_FILEPATH', 'ARM_METADATA_HOSTNAME'];
const SET_IN_FILE = 'set provider.cloud in the fleet file';

/** Accepts the spellings of the az CLI, autorest, Terraform and the JavaScript SDK, in any case. */
export function azureCloudNamed(name: string): AzureCloud | undefined {
  const compact = name.toLowerCase().replace(/[\s_-]/g, '');
  const stem = compact === 'azurecloud' ? 'public' : compact.replace(/^azure|cloud$/g, '');
  return AZURE_CLOUDS.find((cloud) => STEMS.get(cloud)?.includes(stem));
}

/** Whole sentences on a name that `azureCloudNamed` does not know: the cause and the next move. */
export function explainAzureCloudName(name: string): string {
  const problem = `"${plainText(name).slice(0, 60)}" is not an Azure cloud.`;
  const decoded = decodeBase64(name.trim());
  if (decoded !== undefined) {
    const meant = azureCloudNamed(decoded) ? ` It decodes to "${decoded.trim()}".` : '';
    return `${problem} It looks base64-encoded, as a Kubernetes Secret that was encoded twice would be.${meant} Use the plain name.`;
  }
  const choices = ' Use AzureCloud, AzureUSGovernment or AzureChinaCloud, or give the endpoints of a custom cloud.';
  return problem + (didYouMean(name, [...LONG_NAMES, ...[...STEMS.values()].flat()]) || choices);
}

/** The fleet file decides; without it the environment does, if all of it agrees. */
export function chooseAzureCloud({ cloud }: { cloud?: string | Endpoints }, env: NodeJS.ProcessEnv): ChosenCloud {
  if (cloud === undefined) return fromEnvironment(env);
  const source = 'provider.cloud in the fleet file';
  return { cloud: typeof cloud === 'string' ? named('provider.cloud', cloud) : custom(cloud), source };
}

/** The cloud that a region's name gives away. Public regions have no mark of their own. */
export function azureCloudOfRegion(region: string): AzureCloud | undefined {
  if (/^us(gov|dod)/i.test(region)) return GOVERNMENT;
  return /^china/i.test(region) ? CHINA : undefined;
}

function fromEnvironment(env: NodeJS.ProcessEnv): ChosenCloud {
  const [first, ...others] = NAME_VARIABLES.flatMap((source) => {
    const value = env[source]?.trim();
    return value ? [{ source, cloud: named(source, value) }] : [];
  });
  const authority = env.AZURE_AUTHORITY_HOST?.trim();
  if (authority) others.push({ source: 'AZURE_AUTHORITY_HOST', cloud: ofAuthority(authority) });
  const chosen = first ?? others[0] ?? byDefault(env);
  const rival = others.find(({ cloud }) => cloud !== chosen.cloud);
  if (!rival) return chosen;
  throw new UsageError(
    `${chosen.source} names ${chosen.cloud.name}, but ${rival.source} names ${rival.cloud.name}. ` +
      `Unset the wrong one, or ${SET_IN_FILE}.`,
  );
}

function byDefault(env: NodeJS.ProcessEnv): ChosenCloud {
  const pointer = CUSTOM_VARIABLES.find((variable) => env[variable]?.trim());
  if (!pointer) return { cloud: PUBLIC, source: 'the default, as no setting names a cloud' };
  throw new UsageError(
    `${pointer} points at a custom Azure cloud, and Slipway does not read it. To go on, ${SET_IN_FILE}.`,
  );
}

function named(setting: string, name: string): AzureCloud {
  const cloud = azureCloudNamed(name);
  if (!cloud) throw new UsageError(`${setting}: ${explainAzureCloudName(name)}`);
  return cloud;
}

function ofAuthority(authority: string): AzureCloud {
  const cloud = cloudOfHost(authority);
  if (cloud) return cloud;
  throw new UsageError(
    `AZURE_AUTHORITY_HOST is not the sign-in host of a known Azure cloud. Correct it, or ${SET_IN_FILE}.`,
  );
}

function cloudOfHost(address: string): AzureCloud | undefined {
  const host = address.toLowerCase().replace(/^https:\/\/|(:443)?(\/.*)?$/g, '');
  const origin = `https://${host}`;
  const owner = AZURE_CLOUDS.find(({ authority, resourceManager }) => [authority, resourceManager].includes(origin));
  return owner ?? AZURE_CLOUDS.find((cloud) => OTHER_AUTHORITIES.get(cloud)?.includes(host));
}

function custom(endpoints: Endpoints): AzureCloud {
  const resourceManager = httpsAddress('resourceManager', endpoints.resourceManager);
  const authority = httpsAddress('authority', endpoints.authority);
  const audience = (endpoints.audience ?? resourceManager).replace(/\/*(\/\.default)?$/, '');
  const [one, another] = new Set([resourceManager, authority, audience].flatMap((url) => cloudOfHost(url) ?? []));
  if (one && another) {
    throw new UsageError(
      `provider.cloud mixes endpoints of ${one.name} and ${another.name}. Take all of them from one cloud.`,
    );
  }
  return { name: 'a custom cloud', resourceManager, authority, scope: `${audience}/.default` };
}

function httpsAddress(key: string, address: string): string {
  if (/^https:\/\/[\w.-]+(:\d+)?(\/[\w./-]*)?$/i.test(address)) return address.replace(/\/+$/, '');
  throw new UsageError(`provider.cloud.${key} must be a plain https address, such as https://host.example.`);
}

function decodeBase64(text: string): string | undefined {
  const decoded = z.base64().safeParse(text).success ? atob(text) : '';
  return /^[ -~]{4,}\s*$/.test(decoded) ? decoded : undefined;
}
