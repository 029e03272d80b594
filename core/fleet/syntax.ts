import type { YAMLError } from 'yaml';

/** What pasting leaves in a file, and the parser reports as something else. */
const BY_LINE: [RegExp, string][] = [
  [/^\s*```/, 'this is a Markdown fence. Remove it, and its partner.'],
  [/^\s*\/[/*]/, 'a comment starts with "#".'],
  [/\u00A0/, 'this line holds a no-break space. Replace it with an ordinary one.'],
];

/** The parser's own messages for these can quote the file, or speak to programmers. */
const BY_CODE: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: 'a tab indents this line. Use spaces.',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts an escape. Use single quotes.',
  TAG_RESOLVE_FAILED: 'this tag is not supported. Quote a value that starts with "!".',
  MULTILINE_IMPLICIT_KEY: 'expected "key: value". Check for a missing colon, or a missing space after it.',
  BLOCK_AS_IMPLICIT_KEY: 'a map cannot start here. Check the indentation, and quote a value that holds ": ".',
  UNEXPECTED_TOKEN: 'this is not valid YAML. Check the quotes, brackets and indentation.',
  RESOURCE_EXHAUSTION: 'the file is nested too deeply.',
};

export function syntaxCause(error: YAMLError, text: string): string {
  const [line = ''] = text.slice(text.lastIndexOf('\n', error.pos[0] - 1) + 1).split('\n', 1);
  return BY_LINE.find(([pattern]) => pattern.test(line))?.[1] ?? BY_CODE[error.code] ?? `${error.message}.`;
}
