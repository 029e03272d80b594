import type * as z from 'zod';
import { didYouMean, plainText } from '../text.js';

export type KeyPath = readonly PropertyKey[];

export interface Problem {
  path: KeyPath;
  cause: string;
  /** Whether the fault lies in the last key of the path, and not in its value. */
  inKey?: boolean;
}

export function quote(text: string): string {
  return `"${plainText(text.length > 60 ? `${text.slice(0, 60)}…` : text)}"`;
}

/** The closest choice or, failing that, all of them. */
export function suggest(typed: string, choices: readonly string[]): string {
  if (choices.length === 0) return '';
  return didYouMean(typed.slice(0, 100), choices) || ` Choose from: ${choices.slice(0, 20).join(', ')}.`;
}

/** `clusters.prod.windows[0]`. */
export function formatPath(path: KeyPath): string {
  const parts = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key).slice(0, 63)}`));
  return plainText(parts.join('').replace(/^\./, ''));
}

/** Checks a value against a schema, and words what is wrong with it for an operator. */
export function validate<T>(schema: z.ZodType<T>, value: unknown): { value: T } | { problems: Problem[] } {
  const result = schema.safeParse(value, { error: word });
  return result.success ? { value: result.data } : { problems: result.error.issues.flatMap(problemsOf) };
}

const KINDS: Record<string, string> = { object: 'a map', record: 'a map', array: 'a list', string: 'a single value' };

/** Never shows the value, which may be a command line or a secret in the wrong place. */
export function wrongKind(expected: string, input: unknown): string {
  if (input === undefined) return 'this key is required.';
  if (input === null) return `there is no value. Give ${expected}, or remove the key.`;
  return `expected ${expected}, found ${KINDS[Array.isArray(input) ? 'array' : typeof input]}.`;
}

function notAmong(input: unknown, values: readonly unknown[]): string {
  const choices = values.map(String);
  if (typeof input === 'string') return `${quote(input)} is not allowed here.${suggest(input, choices)}`;
  return `${wrongKind('a single value', input)}${suggest('', choices)}`;
}

function word(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      return wrongKind(KINDS[issue.expected] ?? issue.expected, issue.input);
    case 'invalid_value':
      return notAmong(issue.input, issue.values);
    case 'invalid_union':
      return Array.isArray(issue.options) ? notAmong(Object(issue.input).type, issue.options) : undefined;
    case 'unrecognized_keys':
      // One issue covers several keys and forgets its schema, so its message carries the known keys to `problemsOf`.
      return Object.keys((issue.inst as z.ZodObject).shape).join(' ');
    default:
      return undefined;
  }
}

function problemsOf(issue: z.core.$ZodIssue): Problem[] {
  const { path } = issue;
  if (issue.code === 'unrecognized_keys') {
    const known = issue.message.split(' ');
    return issue.keys.map((key) => ({
      path: [...path, key],
      cause: `unknown key.${suggest(key, known)}`,
      inKey: true,
    }));
  }
  if (issue.code === 'invalid_key') return issue.issues.map(({ message }) => ({ path, cause: message, inKey: true }));
  if (issue.code === 'invalid_union' && issue.errors.length > 0) {
    const ofRightKind = issue.errors.find((issues) => !issues.some(isWrongKind)) ?? issue.errors[0] ?? [];
    return ofRightKind.flatMap((inner) => problemsOf({ ...inner, path: [...path, ...inner.path] }));
  }
  return [{ path, cause: issue.message }];
}

function isWrongKind(issue: z.core.$ZodIssue): boolean {
  return issue.code === 'invalid_type' && issue.path.length === 0;
}
