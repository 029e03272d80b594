// Kernel versions as nodes report them: `5.15.0-1057-generic`, `4.18.0-513.24.1.el8_9.x86_64`, `10.0.20348.2700`.

interface Kernel {
  windows: boolean;
  /** The upstream version, the release candidate (after all of which comes the release), and the vendor's build. */
  parts: number[][];
}

const VERSION = /^(\d+(?:\.\d+)*)(?:-rc(\d+))?(?:-(\d+(?:\.\d+)*))?(?![a-z\d])/i;
const WINDOWS = /^10\.0(\.\d{5}|$)/;

function parseKernel(text: string): Kernel | undefined {
  // Older Windows nodes report `10.0 17763 (17763.1.amd64fre.rs5_release.180914-1434)`.
  const version = text.trim().replace(/^10\.0 (?=\d)/, '10.0.');
  const [, upstream, candidate, build] = VERSION.exec(version) ?? [];
  if (!upstream) return undefined;
  const numbers = (dotted = '0') => dotted.split('.').map(Number);
  return {
    windows: WINDOWS.test(version),
    parts: [numbers(upstream), [Number(candidate ?? Infinity)], numbers(build)],
  };
}

/**
 * Negative when `a` is older, zero when neither is, positive when it is newer. Missing numbers count as 0, and the
 * flavour (`-generic`, `.el8_9.x86_64`) does not count. NaN when there is no order: one is unreadable, or only one is Windows.
 */
export function compareKernels(a: string, b: string): number {
  const [left, right] = [parseKernel(a), parseKernel(b)];
  if (!left || !right || left.windows !== right.windows) return Number.NaN;
  return left.parts.map((part, index) => compareNumbers(part, right.parts[index] ?? [])).find(Boolean) ?? 0;
}

function compareNumbers(a: number[], b: number[]): number {
  for (let index = 0; index < Math.max(a.length, b.length); index++) {
    const [left, right] = [a[index] ?? 0, b[index] ?? 0];
    if (left !== right) return left < right ? -1 : 1;
  }
  return 0;
}

/** `expected` is a whole version, its first components (`6.1` is not `6.12`), or `>=VERSION`. */
export function kernelMatches(actual: string, expected: string): boolean {
  if (expected.startsWith('>=')) return compareKernels(actual, expected.slice(2)) >= 0;
  return expected !== '' && actual.startsWith(expected) && !/[a-z\d]/i.test(actual.charAt(expected.length));
}
