import { expect, it, onTestFinished } from 'vitest';
import { startProcess } from '../../../worker/programs/process.js';
import { eventually } from '../../support/eventually.js';
import { liveProcesses } from '../../support/processes.js';

function run(script: string) {
  const running = startProcess(process.execPath, ['-e', script]);
  onTestFinished(() => running.stop(0));
  return running;
}

it('reports an early exit with the end of the log', async () => {
  const running = run('console.error("address already in use"); process.exit(3)');
  await expect(running.ready(() => false)).rejects.toThrow(/exited \(3\).*\naddress already in use/);
});

it('stops a program that never becomes ready', async () => {
  const running = run('setInterval(() => {}, 1000)');
  await expect(running.ready(() => false, 100)).rejects.toThrow('was not ready after 100ms');
  expect(await running.exited).toBe('SIGKILL');
});

it('runs a program in a group of its own, which ends with it even if it ignores SIGTERM', async () => {
  const running = run(`
    process.on('SIGTERM', () => {});
    require('node:child_process').spawn('sleep', ['60']);
    console.log('up');`);
  await running.ready(() => running.log().includes('up'));
  const group = () => liveProcesses().filter(({ group }) => group === running.pid);
  expect(group()).toHaveLength(3);

  await running.stop(100);
  await eventually(() => group().length === 0);
});
