import { describe, expect, it } from 'vitest';
import { awsAccount, nodeOf, nodeWith, polling } from '../../support/aws.js';

const BOTH = ['HealthCheck', 'ReplaceUnhealthy'];

async function scaled() {
  const account = await awsAccount();
  const group = account.aws.addScalingGroup({ name: 'workers', instances: [account.a, account.b] });
  const [one, two] = [account.provider.machines, account.newProvider().machines];
  return { ...account, group, one, two, suspended: () => [...group.suspended].sort() };
}

describe('protection from Auto Scaling', () => {
  it('keeps an instance that is down, which the group would otherwise replace', async () => {
    const { aws, a, c, group, one, call } = await scaled();
    const unprotected = aws.addScalingGroup({ name: 'others', instances: [c] });
    await one.protect(nodeOf(a), call);
    a.machine.powerOff();
    c.machine.powerOff();
    await polling(() => unprotected.events.map(({ what }) => what)).toEqual(['unhealthy', 'terminated', 'launched']);
    expect(group.events).toEqual([]);
  });

  it('lasts until the last of several nodes is done, however often each is called', async () => {
    const { a, b, one, two, call, notes, suspended } = await scaled();
    await Promise.all([one.protect(nodeOf(a), call), two.protect(nodeOf(b), call), two.protect(nodeOf(a), call)]);
    await one.cleanUp(nodeOf(a), call);
    await one.cleanUp(nodeOf(a), call);
    expect(suspended()).toEqual(BOTH);
    await two.cleanUp(nodeOf(b), call);
    expect(suspended()).toEqual([]);
    expect(notes.stored.size).toBe(0);
  });

  it.each([[['AZRebalance', 'HealthCheck']], [['AZRebalance', ...BOTH]]])(
    "leaves an operator's %j suspended",
    async (theirs) => {
      const { a, group, one, call, suspended } = await scaled();
      for (const process of theirs) group.suspended.add(process);
      await one.protect(nodeOf(a), call);
      expect(suspended()).toEqual(['AZRebalance', ...BOTH]);
      await one.cleanUp(nodeOf(a), call);
      expect(suspended()).toEqual(theirs);
    },
  );

  it.each([false, true])(
    'holds for a node that joins while the last one resumes (AWS has acted: %s)',
    async (afterActing) => {
      const { aws, a, b, one, two, call, notes, suspended } = await scaled();
      await one.protect(nodeOf(a), call);
      const held = aws.faults.hold('ResumeProcesses', { afterActing });
      const leaving = one.cleanUp(nodeOf(a), call);
      await held.struck;
      await two.protect(nodeOf(b), call);
      held.lift();
      await leaving;
      expect(suspended()).toEqual(BOTH);
      await two.cleanUp(nodeOf(b), call);
      expect(suspended()).toEqual([]);
      expect(notes.stored.size).toBe(0);
    },
  );

  it('ends when the node that joined is done before the late suspension for it lands', async () => {
    const { aws, a, b, one, two, call, notes, suspended } = await scaled();
    await one.protect(nodeOf(a), call);
    const [resume, suspend] = [aws.faults.hold('ResumeProcesses'), aws.faults.hold('SuspendProcesses')];
    const leaving = one.cleanUp(nodeOf(a), call);
    await resume.struck;
    await two.protect(nodeOf(b), call);
    resume.lift();
    await suspend.struck;
    await two.cleanUp(nodeOf(b), call);
    suspend.lift();
    await leaving;
    expect(suspended()).toEqual([]);
    expect(notes.stored.size).toBe(0);
  });

  it('is undone by another worker, for a node that is gone, after calls whose replies were lost', async () => {
    const { aws, a, one, two, call, notes, suspended } = await scaled();
    aws.faults.dropReply('SuspendProcesses', { times: Infinity });
    await expect(one.protect(nodeOf(a), call)).rejects.toThrow('SuspendProcesses');
    const outage = aws.faults.fail('ResumeProcesses', { times: Infinity });
    await expect(one.cleanUp(nodeOf(a), call)).rejects.toThrow('ResumeProcesses');
    expect(suspended()).toEqual(BOTH);
    outage.lift();
    await two.cleanUp(nodeWith(undefined, 'a'), call);
    expect(suspended()).toEqual([]);
    expect(notes.stored.size).toBe(0);
  });

  it('changes nothing for an instance in no group', async () => {
    const { aws, c, one, call, notes } = await scaled();
    await one.protect(nodeOf(c), call);
    expect(notes.stored.size).toBe(0);
    await one.cleanUp(nodeOf(c), call);
    expect(aws.calls.map(({ action }) => action)).toEqual(['DescribeAutoScalingInstances']);
  });
});
