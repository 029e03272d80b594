import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { messageOf, RefusedError } from '../../../core/errors.js';
import { awsProvider } from '../../../providers/aws/index.js';
import { instanceIdIn, obstacleOf, regionOf } from '../../../providers/aws/placement.js';
import { ROLE_KEY_ID } from '../../../sandbox/aws/sts.js';
import { awsAccount, nodeOf, nodeWith } from '../../support/aws.js';

const ID = 'i-0123456789abcdef0';
const ROLE = 'arn:aws:iam::111122223333:role/slipway';

describe('a provider ID', () => {
  it.each([
    [`aws:///us-east-1a/${ID}`, 'us-east-1'],
    [`aws://us-east-1a/${ID}`, 'us-east-1'],
    [`aws:///us-gov-west-1b/${ID}`, 'us-gov-west-1'],
    [`aws:///cn-northwest-1a/${ID}`, 'cn-northwest-1'],
    [`aws:///eusc-de-east-1a/${ID}`, 'eusc-de-east-1'],
    [`aws:///us-west-2-lax-1a/${ID}`, 'us-west-2'],
    [`aws:///us-east-1-wl1-bos-wlz-1/${ID}`, 'us-east-1'],
    [`aws:////${ID}`, undefined],
    [`aws:///${ID}`, undefined],
    [ID, undefined],
  ])('%s names the instance, in region %s', (providerId, region) => {
    expect(instanceIdIn(providerId)).toBe(ID);
    expect(regionOf(nodeWith(providerId))).toBe(region);
    expect(obstacleOf(nodeWith(providerId))).toBeUndefined();
  });

  it('leaves the region to the labels when it names no zone', () => {
    expect(regionOf(nodeWith(ID, 'a', { 'topology.kubernetes.io/zone': 'eu-north-1c' }))).toBe('eu-north-1');
    expect(regionOf(nodeWith(ID, 'a', { 'topology.kubernetes.io/region': 'sa-east-1' }))).toBe('sa-east-1');
  });

  it.each([
    ['aws:///us-east-1a/1b2c3d/fargate-ip-10-0-0-1.ec2.internal', 'fargate'],
    ['azure:///subscriptions/s/virtualMachines/i-0123', 'not-an-instance'],
    [undefined, 'not-an-instance'],
  ])('%s is an obstacle', (providerId, code) => {
    expect(obstacleOf(nodeWith(providerId))).toMatchObject({ code, permanent: true });
  });
});

describe('an EC2 reboot', () => {
  it("goes to the node's own instance, in the node's region unless the settings name one", async () => {
    const { aws, machines, a, call, provider, newProvider } = await awsAccount();
    const far = await aws.launch(machines, { name: a.id, zone: 'cn-north-1a' });
    await provider.machines.reboot(nodeOf(far), call);
    await newProvider({ region: 'us-gov-west-1' }).machines.reboot(nodeOf(far), call);
    expect(aws.callsTo('RebootInstances', far.id).map(({ region }) => region)).toEqual(['cn-north-1', 'us-gov-west-1']);
    expect(a.machine.reboots).toEqual([]);
  });

  it.each([
    ['a 500', 'fail'],
    ['a lost reply', 'dropReply'],
    ['a time-out', 'hold'],
  ] as const)('counts as sent after %s, and is not sent again', async (_, fault) => {
    const { aws, a, call, newProvider } = await awsAccount();
    aws.faults[fault]('RebootInstances', { afterActing: true });
    const reboot = newProvider({}, { requestTimeout: 1500 }).machines.reboot(nodeOf(a), call);
    await expect(reboot).rejects.toThrow('ec2:RebootInstances in eu-west-1');
    await expect(reboot).rejects.not.toBeInstanceOf(RefusedError);
    expect(a.machine.reboots).toHaveLength(1);
    expect(aws.calls).toHaveLength(1);
  });

  it.each([
    ['throttle', true],
    ['deny', false],
  ] as const)('is a definite refusal when AWS answers with %s', async (fault, transient) => {
    const { aws, a, call, provider } = await awsAccount();
    aws.faults[fault]('RebootInstances');
    const error = await provider.machines.reboot(nodeOf(a), call).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(RefusedError);
    expect(error.transient).toBe(transient);
    expect(a.machine.reboots).toEqual([]);
  });

  it('is a definite refusal when no connection could be made, or the caller had been cancelled', async () => {
    const { aws, a, call, provider } = await awsAccount();
    await expect(provider.machines.reboot(nodeOf(a), { ...call, signal: AbortSignal.abort() })).rejects.toThrow(
      RefusedError,
    );
    expect(aws.calls).toEqual([]);
    await aws.close();
    await expect(provider.machines.reboot(nodeOf(a), call)).rejects.toThrow(RefusedError);
  });

  it('is reported as failed once the instance has been terminated', async () => {
    const { aws, a, call, provider } = await awsAccount();
    const operation = (await provider.machines.reboot(nodeOf(a), call)) ?? '';
    expect(await provider.machines.rebootFailure(nodeOf(a), operation, call)).toBeUndefined();
    await aws.terminate(a);
    expect(await provider.machines.rebootFailure(nodeOf(a), operation, call)).toMatch('is terminated');
  });
});

describe('access to AWS', () => {
  it('assumes the role once, and then signs with it', async () => {
    const { aws, a, b, call, newProvider } = await awsAccount();
    const { machines } = newProvider({ roleArn: ROLE });
    await machines.reboot(nodeOf(a), call);
    await machines.reboot(nodeOf(b), call);
    expect(aws.callsTo('AssumeRole', ROLE).map(({ accessKeyId }) => accessKeyId)).toEqual(['sandbox']);
    expect(aws.callsTo('RebootInstances').map(({ accessKeyId }) => accessKeyId)).toEqual([ROLE_KEY_ID, ROLE_KEY_ID]);
  });

  it("never falls back on the worker's own rights when the role is denied", async () => {
    const { aws, a, call, newProvider } = await awsAccount();
    const denial = aws.faults.deny('AssumeRole');
    const { machines } = newProvider({ roleArn: ROLE });
    await expect(machines.reboot(nodeOf(a), call)).rejects.toMatchObject({
      transient: false,
      message: expect.stringContaining(ROLE),
    });
    expect(a.machine.reboots).toEqual([]);
    denial.lift();
    await machines.reboot(nodeOf(a), call);
    expect(a.machine.reboots).toHaveLength(1);
  });

  it("prefers a service's own endpoint to the common one", async () => {
    const [common, own] = [await awsAccount(), await awsAccount()];
    const env = { ...common.aws.env, AWS_ENDPOINT_URL_EC2: own.aws.env.AWS_ENDPOINT_URL };
    await awsProvider({ type: 'aws' }, env).machines.reboot(nodeOf(own.a), own.call);
    expect(own.a.machine.reboots).toHaveLength(1);
  });

  it("takes nothing from the process's own environment when it is handed one", async () => {
    const [users, handed] = [await awsAccount(), await awsAccount()];
    const own = { ...users.aws.env, AWS_ACCESS_KEY_ID: 'user', AWS_USE_FIPS_ENDPOINT: 'true', AWS_MAX_ATTEMPTS: '5' };
    for (const [name, value] of Object.entries(own)) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    handed.aws.faults.fail('RebootInstances');
    await expect(handed.provider.machines.reboot(nodeOf(handed.a), handed.call)).rejects.toThrow('InternalFailure');
    expect(handed.aws.calls).toMatchObject([{ accessKeyId: 'sandbox' }]);
    expect(users.aws.calls).toEqual([]);
  });

  it('keeps the signed request that AWS quotes out of its errors', async () => {
    const { aws, a, call, provider } = await awsAccount();
    aws.faults.fail('*', { code: 'SignatureDoesNotMatch', status: 403, message: 'x-amz-security-token:SECRET' });
    const error = await provider.machines.reboot(nodeOf(a), call).catch((thrown) => thrown);
    expect(messageOf(error)).toMatch('SignatureDoesNotMatch');
    expect(messageOf(error)).not.toMatch('SECRET');
    expect(error.cause).toBeUndefined();
  });
});
