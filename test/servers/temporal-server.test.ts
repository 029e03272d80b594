import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { expect, it, onTestFinished } from 'vitest';
import { DAY, SECOND } from '../../core/duration.js';
import { startTemporalServer } from '../../worker/temporal-server.js';
import { eventually } from '../support/eventually.js';

it('keeps workflows, search attributes and retention across a kill, and holds its port', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-temporal-'));
  const databaseFile = join(folder, 'state', 'temporal.db');
  const server = await startTemporalServer({ databaseFile, ui: true, searchAttributes: ['Rack'], retention: 30 * DAY });
  onTestFinished(async () => {
    await server.stop();
    rmSync(folder, { recursive: true });
  });
  const connection = await Connection.connect({ address: server.address });
  onTestFinished(() => connection.close());
  const { workflow } = new Client({ connection });
  await workflow.start('idle', { workflowId: 'kept', taskQueue: 'none', searchAttributes: { Rack: ['r1'] } });

  await server.restart();

  const kept = await eventually(() => workflow.getHandle('kept').describe());
  expect(kept).toMatchObject({ status: { name: 'RUNNING' }, searchAttributes: { Rack: ['r1'] } });
  const { config } = await connection.workflowService.describeNamespace({ namespace: 'default' });
  expect(Number(config?.workflowExecutionRetentionTtl?.seconds) * SECOND).toBe(30 * DAY);
  expect((await fetch(`${server.uiUrl}`)).status).toBe(200);
  await expect(startTemporalServer({ port: Number(server.address.split(':')[1]) })).rejects.toThrow('is taken');
});
