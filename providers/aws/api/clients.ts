// The SDK's clients, each loaded on first use.
import { RoutingAgent } from '../../../core/routing-agent.js';

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration?: Date;
}

export interface Connection {
  env: NodeJS.ProcessEnv;
  /** With none, the SDK looks in the user's profile. */
  region?: string;
  /** With none, the keys in `env`, else the SDK's default chain. */
  credentials?: () => Promise<Credentials>;
}

const SDK = {
  autoscaling: async () => (await import('@aws-sdk/client-auto-scaling')).AutoScaling,
  ec2: async () => (await import('@aws-sdk/client-ec2')).EC2,
  eks: async () => (await import('@aws-sdk/client-eks')).EKS,
  elb: async () => (await import('@aws-sdk/client-elastic-load-balancing')).ElasticLoadBalancing,
  elbv2: async () => (await import('@aws-sdk/client-elastic-load-balancing-v2')).ElasticLoadBalancingV2,
  sqs: async () => (await import('@aws-sdk/client-sqs')).SQS,
  ssm: async () => (await import('@aws-sdk/client-ssm')).SSM,
  sts: async () => (await import('@aws-sdk/client-sts')).STS,
};

export type Service = keyof typeof SDK;
export type Clients = { [S in Service]: InstanceType<Awaited<ReturnType<(typeof SDK)[S]>>> };

/** As AWS's variables spell a service, where that is more than its name in capitals. */
const SERVICE_IDS: Partial<Record<Service, string>> = {
  autoscaling: 'AUTO_SCALING',
  elb: 'ELASTIC_LOAD_BALANCING',
  elbv2: 'ELASTIC_LOAD_BALANCING_V2',
};

export async function createClient(service: Service, connection: Connection): Promise<Clients[Service]> {
  const { env, region, credentials = staticKeys(env) } = connection;
  const endpoint = env[`AWS_ENDPOINT_URL_${SERVICE_IDS[service] ?? service.toUpperCase()}`] || env.AWS_ENDPOINT_URL;
  // The warning is about later releases of the SDK, which is pinned, so an operator can do nothing about it.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const Client = await SDK[service]();
  const agent = new RoutingAgent({ env, keepAlive: true });
  return new Client({
    requestHandler: { httpAgent: agent, httpsAgent: agent },
    ...(region && { region }),
    ...(credentials && { credentials }),
    ...(endpoint && { endpoint, useFipsEndpoint: false, useDualstackEndpoint: false }),
    // The SDK would send a reboot again after a 500, so retries are left to AwsApi.
    maxAttempts: 1,
    // Whatever is left unset here, the SDK looks up in the user's profile.
    retryMode: 'standard',
    defaultsMode: 'legacy',
    authSchemePreference: [],
    userAgentAppId: 'slipway',
  });
}

function staticKeys(env: NodeJS.ProcessEnv): Credentials | undefined {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_SESSION_TOKEN: token } = env;
  return accessKeyId && secretAccessKey
    ? { accessKeyId, secretAccessKey, sessionToken: token || undefined }
    : undefined;
}
