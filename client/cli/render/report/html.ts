// Pages that stand alone: no script, and nothing fetched. Whatever goes into a template is escaped, unless it is markup.
import type { Timestamp } from '../../../../core/duration.js';
import { plainText } from '../../../../core/text.js';
import { STYLE } from './style.js';

export class Markup {
  constructor(readonly source: string) {}
}

export type Content = Markup | string | number | false | null | undefined | Content[];

export function html(parts: TemplateStringsArray, ...contents: Content[]): Markup {
  return new Markup(parts.map((part, index) => part + sourceOf(contents[index])).join(''));
}

export function page(title: string, body: Content): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
<h1>${title}</h1>
${body}
</body>
</html>
`.source;
}

/** A heading and its table, or nothing where there is no row. */
export function section(title: string, heading: string[], rows: Content[][]): Content {
  const lines = rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>\n`);
  const names = heading.map((name) => html`<th scope="col">${name}</th>`);
  return (
    rows.length > 0 &&
    html`<h2>${title}</h2>\n<table><thead><tr>${names}</tr></thead><tbody>\n${lines}</tbody></table>\n`
  );
}

export function facts(pairs: [string, Content][]): Markup {
  return html`<dl>${pairs.map(([name, value]) => value && html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>\n`;
}

export type Tone = 'good' | 'bad' | 'doubt' | 'quiet';

/** The word says it all, so that nothing is lost in black and white. */
export function toned(tone: Tone, words: Content): Markup {
  return html`<span class="${tone}">${words}</span>`;
}

export function toneOf(state: string | undefined): Tone {
  if (state === 'done') return 'good';
  return /^(failed|quarantined|halted|terminated|left-behind)$/.test(state ?? '') ? 'bad' : 'doubt';
}

export function aside(text: Content): Content {
  return text && html`<small>${text}</small>`;
}

/** For a name or a version, which should not be broken at its hyphens. */
export function term(text: Content): Markup {
  return html`<span class="term">${text}</span>`;
}

export function time(moment: Timestamp | null | undefined): Content {
  return moment && html`<time datetime="${moment}">${moment.slice(0, 19).replace('T', ' ')}</time>`;
}

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join('');
  if (content === false || content === null || content === undefined) return '';
  return plainText(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
