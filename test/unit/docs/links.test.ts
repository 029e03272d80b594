import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const PAGES = ['.', 'docs'].flatMap((folder) =>
  readdirSync(join(ROOT, folder)).flatMap((name) => (name.endsWith('.md') ? join(folder, name) : [])),
);

function proseOf(path: string): string {
  return readFileSync(path, 'utf8').replace(/^```.*?^```/gms, '');
}

function relativeLinksIn(path: string): string[] {
  return [...proseOf(path).matchAll(/\]\((?![a-z]+:)([^)\s]+)/g)].map(([, link = '']) => link);
}

/** As GitHub makes them from the headings. */
function anchorsIn(path: string): string[] {
  return [...proseOf(path).matchAll(/^#+ (.+)/gm)].map(([, title = '']) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

function isBroken(link: string, from: string): boolean {
  const [file, anchor] = link.split('#');
  const target = file ? join(dirname(from), file) : from;
  return !existsSync(target) || (anchor !== undefined && !anchorsIn(target).includes(anchor));
}

it.each(PAGES)('%s links only to files and headings that exist', (page) => {
  const path = join(ROOT, page);
  expect(relativeLinksIn(path).filter((link) => isBroken(link, path))).toEqual([]);
});

it('the README links to every page of the manual', () => {
  const linked = relativeLinksIn(join(ROOT, 'README.md')).map((link) => link.split('#')[0]);
  expect(linked).toEqual(expect.arrayContaining(PAGES.filter((page) => page !== 'README.md')));
});
