import { UsageError } from '../errors.js';
import type { LabelSelector, Labels, Node, NodeSelector, Requirement } from './kinds.js';

const NAME = '[A-Za-z0-9](?:[\\w.-]{0,61}[A-Za-z0-9])?';
const KEY = `(?:[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?/)?${NAME}`;
const VALUE = new RegExp(`^(?:${NAME})?$`);
const PRESENCE = new RegExp(`^(!?)\\s*(${KEY})$`);
const COMPARISON = new RegExp(`^(${KEY})\\s*(==|=|!=|>|<)(.*)$`);
const SET = new RegExp(`^(${KEY})\\s+(in|notin)\\s*\\((.*)\\)$`);
const INTEGER = /^[+-]?\d+$/;
const OPERATORS: Record<string, string> = {
  '=': 'In',
  '==': 'In',
  in: 'In',
  '!=': 'NotIn',
  notin: 'NotIn',
  '>': 'Gt',
  '<': 'Lt',
};

/** As in the API: no selector matches nothing, and an empty one everything. */
export function matchesSelector(selector: LabelSelector | undefined, labels: Labels | undefined): boolean {
  if (!selector) return false;
  for (const key in selector.matchLabels) {
    if (labels?.[key] !== selector.matchLabels[key]) return false;
  }
  return meetsAll(selector.matchExpressions, labels);
}

/** A node affinity: any one term will do, and an empty term matches nothing. */
export function matchesNodeSelector({ nodeSelectorTerms }: NodeSelector, { metadata }: Node): boolean {
  return nodeSelectorTerms.some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.length + matchFields.length > 0 &&
      meetsAll(matchExpressions, metadata.labels) &&
      meetsAll(matchFields, { 'metadata.name': metadata.name }),
  );
}

function meetsAll(requirements: Requirement[] | undefined, labels: Labels | undefined): boolean {
  return requirements?.every((requirement) => meets(requirement, labelOf(labels, requirement.key))) ?? true;
}

function labelOf(labels: Labels | undefined, key: string): string | undefined {
  return labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
}

function meets({ operator, values = [] }: Requirement, value: string | undefined): boolean {
  if (value === undefined) return operator === 'NotIn' || operator === 'DoesNotExist';
  if (operator === 'In') return values.includes(value);
  if (operator === 'NotIn') return !values.includes(value);
  if (operator === 'Gt') return INTEGER.test(value) && Number(value) > Number(values[0]);
  if (operator === 'Lt') return INTEGER.test(value) && Number(value) < Number(values[0]);
  return operator === 'Exists';
}

/** Reads what `kubectl --selector` takes: `pool=web,zone in (a, b),!spot`. */
export function parseSelector(text: string): LabelSelector {
  if (text.trim() === '') return {};
  const matchExpressions = text.split(/,(?![^()]*\))/).map((part) => {
    const requirement = parseRequirement(part.trim());
    if (requirement) return requirement;
    throw new UsageError(
      `"${text}" is not a label selector: cannot read "${part.trim()}". ` +
        'Write key=value, key!=value, key in (a,b), key notin (a,b), key or !key, with commas between them.',
    );
  });
  return { matchExpressions };
}

function parseRequirement(text: string): Requirement | undefined {
  const [, negated, present] = PRESENCE.exec(text) ?? [];
  if (present) return { key: present, operator: negated ? 'DoesNotExist' : 'Exists' };

  const [, key, sign = '', operand = ''] = SET.exec(text) ?? COMPARISON.exec(text) ?? [];
  const operator = OPERATORS[sign];
  if (!key || !operator) return undefined;
  const values = operand.split(',').map((value) => value.trim());
  const form = operator === 'Gt' || operator === 'Lt' ? INTEGER : VALUE;
  return values.every((value) => form.test(value)) ? { key, operator, values } : undefined;
}
