// `{node}` and its like, in the arguments of a command.

export const HOOK_PLACEHOLDERS = ['node', 'cluster', 'fleet', 'phase', 'run'] as const;
export const GATE_PLACEHOLDERS = ['cluster', 'fleet'] as const;

/** `${HOME}`, `%{http_code}` and `{{end}}` belong to other programs, and `\{word}` stands for `{word}` itself. */
const PLACEHOLDER = /(?<![$%{])(\\?)\{([A-Za-z][\w-]*)\}/g;

export function placeholdersIn(argument: string): string[] {
  return [...argument.matchAll(PLACEHOLDER)].flatMap(([, escaped, name = '']) => (escaped ? [] : [name]));
}

export function fillPlaceholders(argument: string, lookUp: (name: string) => string): string {
  return argument.replace(PLACEHOLDER, (_, escaped, name) => (escaped ? `{${name}}` : lookUp(name)));
}

/** So that an argument reaches its program as it is. */
export function escapePlaceholders(argument: string): string {
  return argument.replace(PLACEHOLDER, (whole) => `\\${whole}`);
}
