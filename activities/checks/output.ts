// What a hook or a gate printed. It may hold secrets, so it is kept only where the operator has set `keepOutput`.
import { stripVTControlCharacters } from 'node:util';
import { plainText } from '../../core/text.js';

const KEPT_BYTES = 4096;

/** The last 4 KB, as lines of plain text. */
export function tidyOutput(printed = ''): string {
  const lines = stripVTControlCharacters(printed).split(/[\r\n]+/);
  const text = lines.map(plainText).join('\n').trim();
  // The cut may fall inside a character.
  return Buffer.from(text)
    .subarray(-KEPT_BYTES)
    .toString()
    .replace(/^\uFFFD+/, '');
}

/** Ends the message of a failure. `setting` is the hook's or the gate's place in the fleet file. */
export function describeOutput(setting: string, { keepOutput }: { keepOutput?: boolean }, printed?: string): string {
  if (!keepOutput) return `To see its output, set ${setting}.keepOutput to true.`;
  const output = tidyOutput(printed);
  return output ? `Its output ended with: "${output}".` : 'It gave no output.';
}
