// The fleet file of somebody who comes from kured.
import { Document, isScalar, visit } from 'yaml';
import { groupBy } from '../collections.js';
import { STAGE_NAMES, type StarterCluster } from '../fleet/starter.js';
import { type Conversion, gateName } from './convert.js';

const COMMENTS: Record<string, string> = {
  clusters: ` Each cluster has the settings of its kured. As there, a privileged pod reboots the node.
 In a cloud, the worker also drains its load balancers. With no credentials, set cloudBalancers: false.`,
  stages: ` The order of a rollout, guessed from the contexts' names. A stage's approval, canary and soak also hold for the
 schedules below. kured has none of them, so none is set.`,
  gates: ' The worker must be able to reach these URLs.',
  schedules: ' They start with slipway schedule apply. Remove kured first.',
};

/** `type` names the provider that reboots as kured does. A cluster with no conversion has no kured. */
export function kuredFile(
  clusters: (StarterCluster & { conversion?: Conversion })[],
  type: string,
  schemaUrl: string,
): string {
  const staged = groupBy(clusters, ({ stage }) => stage);
  const gates = clusters.flatMap(({ name, conversion }) =>
    conversion?.gate ? [[gateName(name), conversion.gate]] : [],
  );
  const schedules = clusters.flatMap(({ name, conversion }) =>
    conversion?.schedule ? { name, clusters: [name], ...conversion.schedule } : [],
  );
  const entries = clusters.map(({ name, context, conversion }) => {
    const { windows = [], policy } = conversion ?? {};
    return [name, { context, provider: conversion && { type }, windows: windows[0] && windows, policy }];
  });
  const document = new Document(
    {
      version: 1,
      name: 'fleet',
      clusters: Object.fromEntries(entries),
      stages: STAGE_NAMES.flatMap((name) => {
        const members = staged.get(name)?.map((cluster) => cluster.name);
        return members ? { name, clusters: members } : [];
      }),
      gates: gates[0] && Object.fromEntries(gates),
      schedules: schedules[0] && schedules,
    },
    // Other tools read YAML 1.1, where 22:00 is a number and no is false.
    { aliasDuplicateObjects: false, compat: 'yaml-1.1' },
  );
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every(isScalar);
    },
    Pair(_, { key }, path) {
      if (path.length === 2 && isScalar(key) && COMMENTS[String(key.value)])
        Object.assign(key, { spaceBefore: true, commentBefore: COMMENTS[String(key.value)] });
    },
  });
  const body = document.toString({ lineWidth: 0, flowCollectionPadding: false });
  return `# yaml-language-server: $schema=${schemaUrl}\n${body}`;
}
