export type Cell = string | number | boolean | null | undefined;

/** What a spreadsheet would run, also behind blanks, and in the wide forms that some locales accept. */
const FORMULA = /^\s*[=+\-@＝＋－＠]|^[\t\r\n]/;
/** Where lists are split at semicolons or tabs, what follows one begins a cell. */
const FORMULA_WITHIN = /(?<=[;\t\r\n])(?=[ "]*[=+\-@])/g;

/** RFC 4180. Text that looks like a formula gets an apostrophe before it, and so stays text. */
export function csv(heading: string[], rows: Cell[][]): string {
  return [heading, ...rows].map((row) => `${row.map(field).join(',')}\r\n`).join('');
}

function field(cell: Cell): string {
  if (typeof cell !== 'string') return String(cell ?? '');
  const printable = cell.replace(/(?![\t\r\n])\p{Cc}|\p{Bidi_Control}/gu, ' ');
  const text = (FORMULA.test(printable) ? "'" : '') + printable.replace(FORMULA_WITHIN, "'");
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
