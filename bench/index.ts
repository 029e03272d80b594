// npm run bench [NAME…]. Each benchmark is the file of that name, and exports `run()`,
// which prints its figures or returns them.
import { availableParallelism, cpus, totalmem } from 'node:os';

const USUAL = [
  'startup',
  'worker',
  'overhead',
  'pdb',
  'balancer',
  'ahead',
  'scale',
  'planner-speed',
  'planner',
  'faults',
];
/** They take tens of minutes, or need another checkout. */
const ONLY_WHEN_NAMED = ['rollout', 'actions', 'versus'];

const named = process.argv.slice(2);
const known = [...USUAL, ...ONLY_WHEN_NAMED];
const unknown = named.find((name) => !known.includes(name));
if (unknown !== undefined) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${known.join(', ')}.`);
  process.exit(2);
}

// No default credential chain may reach a metadata address.
Object.assign(process.env, { AWS_EC2_METADATA_DISABLED: 'true', AZURE_TOKEN_CREDENTIALS: 'EnvironmentCredential' });

const memory = Math.round(totalmem() / 2 ** 30);
console.log(`${availableParallelism()} cores (${cpus()[0]?.model}), ${memory} GiB, Node ${process.versions.node}`);
for (const name of named.length > 0 ? named : USUAL) {
  const benchmark: { run(): unknown } = await import(`./${name}.js`);
  const figures = await benchmark.run();
  if (figures !== undefined) console.log(`\n${name}\n${JSON.stringify(figures, null, 2)}`);
}
