// The clouds that the sandbox plays. The table is its own, so that a wrong address in the provider shows.

export interface AzureCloud {
  name: string;
  resourceManager: string;
  authority: string;
  scope: string;
  region: string;
}

export const CUSTOM_CLOUD = {
  resourceManager: 'https://management.stack.example',
  authority: 'https://login.stack.example',
  audience: 'https://audience.stack.example',
};

export type CloudSetting = string | typeof CUSTOM_CLOUD;

function cloud(name: string, manager: string, login: string, region: string, audience = manager): AzureCloud {
  const scope = `https://${audience}/.default`;
  return { name, resourceManager: `https://${manager}`, authority: `https://${login}`, scope, region };
}

export const CLOUDS: AzureCloud[] = [
  cloud('AzureCloud', 'management.azure.com', 'login.microsoftonline.com', 'westeurope'),
  cloud('AzureUSGovernment', 'management.usgovcloudapi.net', 'login.microsoftonline.us', 'usgovvirginia'),
  cloud('AzureChinaCloud', 'management.chinacloudapi.cn', 'login.chinacloudapi.cn', 'chinanorth3'),
  cloud('custom', 'management.stack.example', 'login.stack.example', 'local', 'audience.stack.example'),
];

/** By any part of a cloud's name, such as `china`. */
export function placeIn(setting: CloudSetting = 'AzureCloud'): {
  cloud: AzureCloud;
  subscription: string;
  region: string;
} {
  const wanted = typeof setting === 'string' ? setting.toLowerCase() : 'custom';
  const index = CLOUDS.findIndex(({ name }) => name.toLowerCase().includes(wanted));
  const cloud = CLOUDS[index];
  if (!cloud) throw new Error(`The sandbox serves no cloud named ${wanted}.`);
  return { cloud, region: cloud.region, subscription: `5a4db0c5-0000-4000-8000-00000000010${index}` };
}
