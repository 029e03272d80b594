/** Breaks between words. A word that is longer than `width` stays whole, so that it can be copied. */
export function wrap(text: string, width: number): string[] {
  return text.replace(/\s+/g, ' ').match(new RegExp(`\\S.{0,${width - 1}}(?= |$)|\\S+`, 'g')) ?? [];
}
