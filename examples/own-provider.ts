// Maintains nodes whose power is switched by an HTTP service, and prints each step.
//
//   TEMPORAL_ADDRESS=localhost:7233 POWER_URL=https://power.example npx tsx own-provider.ts CLUSTER NODE…
import { connect, type Provider, RefusedError, startWorker } from 'slipway';

const provider: Provider = {
  machines: {
    async reboot(node, { signal }) {
      const url = `${process.env.POWER_URL}/machines/${node.metadata.name}/reset`;
      const { ok, status } = await fetch(url, { method: 'POST', signal });
      // Only a definite refusal lets Slipway ask again. After any other error, the reboot counts as sent.
      if (status === 429) throw new RefusedError('The power service is busy.', { transient: true });
      if (!ok) throw new Error(`The power service answered with status ${status}.`);
      return undefined;
    },
  },
};

const [cluster = '', ...nodes] = process.argv.slice(2);
const worker = await startWorker({ file: 'slipway.yaml', clusters: [cluster], provider });
const fleet = await connect({ fleet: worker.fleet });
try {
  const run = await fleet.maintain({ cluster, nodes, reason: 'new firmware' });
  const printed = new Set<string>();
  for await (const { stages } of run.follow()) {
    for (const { name, step, state } of stages[0]?.clusters[0]?.nodes ?? []) {
      const line = `${name}: ${step ?? state}`;
      if (!printed.has(line)) console.log(line);
      printed.add(line);
    }
  }
  const { counts } = await run.result();
  process.exitCode = counts.done === nodes.length ? 0 : 1;
} finally {
  await fleet.close();
  await worker.stop();
}
