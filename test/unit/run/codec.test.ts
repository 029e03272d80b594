import { defaultPayloadConverter, type SerializationContext } from '@temporalio/common';
import { expect, it } from 'vitest';
import { signing, verifying } from '../../../worker/trust/codec.js';

const keyring = { key: 'k'.repeat(32), payloads: {}, executions: [] };
const context = { type: 'activity', workflowId: 'fleet/dev/node/a' } as SerializationContext;
const read = async (payload) =>
  defaultPayloadConverter.fromPayload((await verifying(keyring).decode([payload], context))[0]);

it('believes a signed payload that is empty, which Temporal hands over as an array', async () => {
  const [signed] = await signing(keyring).encode([defaultPayloadConverter.toPayload(undefined)], context);
  expect(await read({ ...signed, data: [] })).toBeUndefined();
});

it("takes the server's own word on a cancelled activity for nothing, and refuses any other that is unsigned", async () => {
  expect(await read(defaultPayloadConverter.toPayload('ACTIVITY_ID_NOT_STARTED'))).toBeUndefined();
  await expect(read(defaultPayloadConverter.toPayload('done'))).rejects.toThrow(/not signed/);
});
