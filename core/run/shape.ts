// Checks on what reaches a workflow. They stand in for zod, whose loading would slow the start of every workflow.
import { didYouMean, plainText } from '../text.js';

/** Says what is wrong with a value, each fault under its path. */
export type Shape = (value: unknown, path: string) => string[];

/** A shape for every key, so that a field cannot be added to a type without one. */
export type Fields<T> = { [Key in keyof Required<T>]: Shape };

/** What the embedded server's worker reads in place of a payload that was not signed with the state folder's key. */
export const UNSIGNED = 'slipway:unsigned';

const FAULTS_SHOWN = 5;

export function satisfying(expected: string, fits: (value: unknown) => boolean): Shape {
  return (value, path) =>
    fits(value) ? [] : [value === undefined ? `${path} is missing` : `${path} must be ${expected}`];
}

export const anyText: Shape = satisfying('text', (value) => typeof value === 'string');
export const flag: Shape = satisfying('true or false', (value) => typeof value === 'boolean');
export const amount: Shape = satisfying('a number of 0 or more', (value) => typeof value === 'number' && value >= 0);
export const moment: Shape = satisfying(
  'a time in ISO 8601',
  (value) => typeof value === 'string' && Date.parse(value) > 0,
);
export const anyMap: Shape = satisfying('an object', isMap);
export const anyList: Shape = satisfying('a list', Array.isArray);

export function textOf(least: number, most: number): Shape {
  const fits = (value: unknown) => typeof value === 'string' && value.trim().length >= least && value.length <= most;
  return satisfying(`text of ${least} to ${most} characters`, fits);
}

export function oneOf(...choices: string[]): Shape {
  return satisfying(`one of: ${choices.join(', ')}`, (value) => choices.includes(value as string));
}

export function optional(shape: Shape): Shape {
  return (value, path) => (value === undefined ? [] : shape(value, path));
}

export function listOf(item: Shape, least = 0): Shape {
  return (value, path) => {
    if (!Array.isArray(value)) return anyList(value, path);
    if (value.length < least) return [`${path} is empty`];
    return value.flatMap((each, index) => item(each, `${path}[${index}]`));
  };
}

export function mapOf(item: Shape): Shape {
  return (value, path) =>
    isMap(value) ? Object.entries(value).flatMap(([key, each]) => item(each, pathTo(path, key))) : anyMap(value, path);
}

/** An object with at least these keys: for what Slipway itself has written, perhaps in a later release. */
export function having<T = Record<string, unknown>>(fields: Partial<Fields<T>>): Shape {
  const entries = Object.entries(fields) as [string, Shape][];
  return (value, path) =>
    isMap(value) ? entries.flatMap(([key, shape]) => shape(value[key], pathTo(path, key))) : anyMap(value, path);
}

/** An object with these keys and no other, since a misspelt key would be a condition that is silently dropped. */
export function exactly<T>(fields: Fields<T>): Shape {
  const known = Object.keys(fields);
  const unknown = (key: string, path: string) =>
    `${pathTo(path, key)} is unknown.${didYouMean(key.slice(0, 63), known) || ` The keys are: ${known.join(', ')}`}`;
  return (value, path) => [
    ...having<T>(fields)(value, path),
    ...Object.keys(isMap(value) ? value : {}).flatMap((key) => (known.includes(key) ? [] : unknown(key, path))),
  ];
}

/** What is wrong with a call's arguments, in a few sentences. `shapes` has each argument by its name. */
export function faultIn(args: readonly unknown[], shapes: Record<string, Shape>): string | undefined {
  if (args.includes(UNSIGNED)) return 'it did not come from a slipway command that can read the state folder.';
  const expected = Object.entries(shapes);
  const faults = expected.flatMap(([name, shape], index) => shape(args[index], name));
  if (args.length > expected.length) faults.push(`it has ${args.length} arguments, and takes ${expected.length}`);
  if (faults.length === 0) return undefined;
  const shown = faults.slice(0, FAULTS_SHOWN).map((fault) => (fault.endsWith('?') ? fault : `${fault}.`));
  if (faults.length > FAULTS_SHOWN) shown.push(`There are ${faults.length - FAULTS_SHOWN} more faults.`);
  return shown.join(' ');
}

export function fits(shape: Shape, value: unknown): boolean {
  return shape(value, '').length === 0;
}

function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function pathTo(path: string, key: string): string {
  return `${path}.${plainText(key.slice(0, 63))}`;
}
