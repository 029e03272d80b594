// kured's settings as kured itself reads them: flags first, then the variables that override them.

/** What stands in for a value that comes from a Secret, which is never read. */
export const HIDDEN = '\0';

export interface Launch {
  /** The container's command and arguments, with `$(NAME)` filled in. */
  words: string[];
  variables: Map<string, string>;
}

const SWITCHES = ['force-reboot', 'annotate-nodes', 'alert-firing-only', 'alert-filter-match-only'];
const LISTS = ['reboot-days', 'blocking-pod-selector', 'pre-reboot-node-labels', 'post-reboot-node-labels'];
const PREFIX = 'KURED_';
/** Kubernetes sets these for a Service named kured, and kured has no variable for the last. */
const NOT_SETTINGS = /^KURED_(PORT|SERVICE_|BLOCKING_POD_SELECTOR$)/;

/** By the flag's name. Only a list has more than one value. */
export function flagsOf({ words, variables }: Launch): Map<string, string[]> {
  const flags = new Map<string, string[]>();
  const set = (name: string, value: string) =>
    flags.set(name, [...((LISTS.includes(name) && flags.get(name)) || []), value]);
  const rest = unwrapped(words);
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, name, value] = /^--([a-z][a-z\d-]*)(?:=(.*))?$/s.exec(word) ?? [];
    if (name)
      set(name, value ?? (SWITCHES.includes(name) || rest[0]?.startsWith('--') ? 'true' : (rest.shift() ?? '')));
  }
  for (const [name, value] of variables) {
    if (!name.startsWith(PREFIX) || /[a-z]/.test(name) || NOT_SETTINGS.test(name) || value === '') continue;
    set(name.slice(PREFIX.length).toLowerCase().replaceAll('_', '-'), value);
  }
  return flags;
}

/** As the kubelet does it: `$$` is a dollar sign, and an unknown name stays as it is. */
export function expand(text: string, variables: Map<string, string>): string {
  return text.replace(/\$\$|\$\(([^)]+)\)/g, (whole, name) => (name ? (variables.get(name) ?? whole) : '$'));
}

/** Splits at blanks, with a shell's quotes and backslashes, and expands nothing. */
export function splitWords(line: string): string[] {
  const piece = /'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)|([^\s'"\\])/gs;
  if (line.replace(piece, '').trim() !== '') throw new Error('its quotes are not closed.');
  const words = line.match(new RegExp(`(?:${piece.source})+`, 'gs')) ?? [];
  return words.map((word) =>
    word.replace(
      piece,
      (_, single, double, escaped, bare) => single ?? double?.replace(/\\(.)/gs, '$1') ?? escaped ?? bare,
    ),
  );
}

/** Behind `sh -c`, the flags are in one string, and a variable in it is the shell's to fill in. */
function unwrapped(words: string[]): string[] {
  const [program = '', option = '', script] = words;
  if (!/(^|\/)(ba|a|da)?sh$/.test(program) || !/^-\w*c$/.test(option) || script === undefined) return [...words];
  return splitWords(script.replaceAll('\\\n', ' ')).map((word) => word.replace(/\$\{?\w+\}?/g, HIDDEN));
}
