// The kinds of value in a fleet file. Every scalar arrives as text (see source.ts).
import * as z from 'zod';
import { DAY, type Millis, parseDuration } from '../../duration.js';
import { messageOf } from '../../errors.js';
import { placeholdersIn } from '../placeholders.js';
import { quote, suggest, wrongKind } from '../problems.js';

export type Schema<T> = z.ZodType<T, unknown>;

const MAX_LENGTH = 8192;

/** A transform in which whatever `read` throws becomes the cause of a problem. */
export function reporting<In, Out>(read: (given: In) => Out): (given: In, context: z.RefinementCtx<In>) => Out {
  return (given, context) => {
    try {
      return read(given);
    } catch (error) {
      context.addIssue({ code: 'custom', message: messageOf(error) });
      return z.NEVER;
    }
  };
}

export function scalar<T>(read: (text: string) => T, jsonSchema: z.core.GlobalMeta = {}): Schema<T> {
  return z
    .string()
    .meta(jsonSchema)
    .transform(
      reporting((given) => (given.length > MAX_LENGTH ? refuse('this value is too long.') : read(given.trim()))),
    );
}

export function refuse(cause: string): never {
  throw new Error(cause);
}

export function matching(pattern: RegExp, expected: string): Schema<string> {
  const read = (given: string) => (pattern.test(given) ? given : refuse(`${quote(given)} is not ${expected}.`));
  return scalar(read, { pattern: pattern.source });
}

/** A key with nothing under it, as when its lines are commented out, is an empty map. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): Schema<z.output<z.ZodObject<Shape>>> {
  return z.preprocess((given) => (given === null ? {} : given), z.strictObject(shape));
}

export function list<T>(item: Schema<T>): Schema<T[]> {
  return z.preprocess((given) => (given === null ? [] : given), z.array(item));
}

/** One item needs no brackets. */
export function someOf<T>(item: Schema<T>): Schema<T[]> {
  return z.union([z.array(item).min(1, 'the list is empty. Add an item.'), item.transform((only) => [only])]);
}

/** Names become parts of workflow IDs, task queues and ledger keys. */
const NAME = /^[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?$/;

export const name: Schema<string> = z.string().regex(NAME, {
  error: ({ input }) =>
    `${quote(String(input))} cannot be a name. Use up to 63 ASCII letters, digits, "-", "_" and ".", with a letter or digit at each end.`,
});

export function byName<T>(item: Schema<T>): Schema<Record<string, T>> {
  return z.preprocess((given) => (given === null ? {} : given), z.record(name as z.ZodString, item));
}

export const text: Schema<string> = scalar((given) => given || refuse('it is empty. Give a value, or remove the key.'));

export const namespace: Schema<string> = matching(/^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/, 'the name of a namespace');

export const flag: Schema<boolean> = scalar(
  (given) => {
    if (/^(true|yes|on)$/i.test(given)) return true;
    return /^(false|no|off)$/i.test(given) ? false : refuse(`${quote(given)} is neither true nor false.`);
  },
  { type: 'boolean' },
);

export function integer(minimum: number): Schema<number> {
  const read = (given: string) =>
    /^\d{1,9}(\.0+)?$/.test(given) && Number(given) >= minimum
      ? Number(given)
      : refuse(`${quote(given)} is not a whole number of ${minimum} or more.`);
  return scalar(read, { type: 'integer', minimum });
}

/** A count of at least `least`, or a percentage. */
export function share(what: string, least: number): Schema<number | `${number}%`> {
  const read = (given: string): number | `${number}%` => {
    if (/^\d{1,9}(\.0+)?$/.test(given) && Number(given) >= least) return Number(given);
    const percent = Number(/^(\d+(?:\.\d+)?) ?%$/.exec(given)?.[1]);
    if (percent > 0 && percent <= 100) return `${percent}%`;
    return refuse(`${quote(given)} is not ${what}. Give a count of ${least} or more, or a percentage up to 100%.`);
  };
  return scalar(read, { type: ['integer', 'string'] });
}

function readDuration(given: string): Millis {
  const millis = parseDuration(given);
  if (millis === undefined) {
    const hint = /^\d+$/.test(given) ? `Add a unit, as in ${given}s or ${given}m.` : 'Write it as 90s, 1h30m or 2d.';
    refuse(`${quote(given)} is not a duration. ${hint}`);
  }
  return millis <= 366 * DAY ? millis : refuse(`${quote(given)} is more than a year. Check the unit.`);
}

export const duration: Schema<Millis> = scalar(readDuration, { type: ['string', 'integer'] });

/** A time-out or an interval. Zero would mean "at once" to some readers and "never" to others. */
export const period: Schema<Millis> = scalar(
  (given) => readDuration(given) || refuse('it cannot be zero. Give a duration, such as 30s or 15m.'),
);

// The next two never show what they were given: it may be the secret itself.

export const url: Schema<string> = scalar((given) => {
  if (!/^https?:\/\//i.test(given) || !URL.canParse(given)) refuse('this is not an http:// or https:// URL.');
  const { username, password } = new URL(given);
  return username || password ? refuse('the URL holds credentials. Keep them out of the fleet file.') : given;
});

export const variable: Schema<string> = scalar((given) =>
  /^[A-Za-z_]\w*$/.test(given) ? given : refuse('expected the name of an environment variable, without "$".'),
);

export function command(placeholders: readonly string[]): Schema<string[]> {
  const quoteIt = 'expected text. Quote this argument, as in "{node}" or "null".';
  const argument = z.string(quoteIt).check(faultless((given) => argumentFault(given, placeholders)));
  const notAList = ({ input }: { input?: unknown }) =>
    typeof input === 'string'
      ? 'a command is a list of arguments, since no shell splits it. Write it as [program, argument, …].'
      : wrongKind('a list', input);
  return z.array(argument, { error: notAList }).check(faultless(([program]) => programFault(program ?? '')));
}

export function faultless<T>(faultOf: (given: T) => string | undefined): z.core.$ZodCheck<T> {
  return z.refine((given: T) => !faultOf(given), { error: ({ input }) => faultOf(input as T) });
}

function programFault(program: string): string | undefined {
  if (program.trim() === '') return 'the command names no program.';
  if (placeholdersIn(program).length > 0) return 'the first item is the program, and cannot hold a placeholder.';
  if (/^[^/\\]*\s|\s-/.test(program)) return 'the first item is the program alone. Put commas between arguments.';
  return undefined;
}

function argumentFault(argument: string, known: readonly string[]): string | undefined {
  const disguised = known.find((each) => argument.includes(`\${${each}}`) || argument.includes(`{{${each}}}`));
  if (disguised) return `write this placeholder as {${disguised}}, with no "$" and one pair of braces.`;
  const unknown = placeholdersIn(argument).find((each) => !known.includes(each));
  if (unknown === undefined) return undefined;
  const choices = known.map((each) => `{${each}}`);
  return `{${unknown}} is not a placeholder here.${suggest(`{${unknown}}`, choices)} A backslash before it keeps it as it is.`;
}
