// Kernel versions as nodes report them (`6.8.0-52-generic`) and as advisories name them (`6.8.0-52.53`).

interface Kernel {
  windows: boolean;
  upstream: number[];
  /** The release candidate, after all of which comes the release. */
  candidate: number;
  /** The vendor's build: `427.13.1` in `5.14.0-427.13.1.el9_4`. */
  build: number[];
  /** The distribution that it was built for: `el9`, `deb13`. */
  tag?: string;
  /** Further uploads of the same build: `1` in `6.12.74+deb13+1`. */
  rebuild: number[];
  /** Debian, Ubuntu and SUSE end a running kernel's name with its flavour, and leave out the package's last numbers. */
  flavour?: string;
}

const VERSION = /^(\d+(?:\.\d+)*)(?:-rc(\d+))?(?:-(\d+(?:\.\d+)*))?(?![a-z\d])(.*)$/i;
const TAG = /^[.+](bpo|(?:deb|el|fc|amzn|cm|azl)\d+(?:uek)?)(?:_\d+)?((?:[.+]\d+)*)|^-(arch)(\d+(?:-\d+)?)/;
const WINDOWS = /^10\.0(\.\d{5}|$)/;
/** From here on, each of Ubuntu's cloud flavours counts its builds by itself. */
const OWN_SERIES = 1000;

function parseKernel(text: string): Kernel | undefined {
  const version = text
    .trim()
    // Older Windows nodes report `10.0 17763 (17763.1.amd64fre.rs5_release.180914-1434)`.
    .replace(/^10\.0 (?=\d)/, '10.0.')
    // Ubuntu's metapackages write 6.8.0-52.53 as 6.8.0.52.53.
    .replace(/^(\d\.\d+\.0)\.(?=\d+\.\d+)/, '$1-');
  const [, upstream, candidate, build, rest = ''] = VERSION.exec(version) ?? [];
  if (!upstream) return undefined;
  const [, tag, rebuild] = TAG.exec(rest)?.filter((part) => part !== undefined) ?? [];
  const numbers = (written = '') => written.match(/\d+/g)?.map(Number) ?? [];
  return {
    windows: WINDOWS.test(version),
    upstream: numbers(upstream),
    candidate: Number(candidate ?? Infinity),
    build: numbers(build),
    tag,
    rebuild: numbers(rebuild),
    flavour: tag ? undefined : /^-([a-z\d]+)/i.exec(rest)?.[1],
  };
}

/**
 * Negative when `a` is older, zero when neither is, positive when it is newer. NaN when the names do not tell, as a
 * guess would either reboot a node for nothing or pass one that is not patched.
 */
export function compareKernels(a: string, b: string): number {
  const [left, right] = [parseKernel(a), parseKernel(b)];
  if (!left || !right || left.windows !== right.windows) return Number.NaN;
  if (hidesPatchLevel(left, right) || hidesPatchLevel(right, left)) return Number.NaN;
  const upstream = compareNumbers(left.upstream, right.upstream) || compareNumbers([left.candidate], [right.candidate]);
  if (upstream !== 0) return upstream;
  if (countsApart(left, right) || countsApart(right, left)) return Number.NaN;
  const known = Math.min(numbersShown(left), numbersShown(right));
  return (
    compareNumbers(left.build.slice(0, known), right.build.slice(0, known)) ||
    compareNumbers(left.rebuild, right.rebuild)
  );
}

/** How many numbers of its build a name can be held to. */
function numbersShown({ build, flavour, tag }: Kernel): number {
  if (build.length === 0) return tag ? 0 : Infinity;
  return flavour ? build.length : Infinity;
}

/** Debian's `6.1.0-28` is 6.1.119, and Ubuntu and Red Hat too keep the `.0` whatever fixes they take. */
function hidesPatchLevel({ upstream, build }: Kernel, other: Kernel): boolean {
  const isSameSeries = compareNumbers(upstream.slice(0, 2), other.upstream.slice(0, 2)) === 0;
  return isSameSeries && upstream[2] === 0 && build.length > 0 && (other.upstream[2] ?? 0) > 0;
}

/** Whether two kernels of one upstream version have build numbers that mean nothing to each other. */
function countsApart(one: Kernel, other: Kernel): boolean {
  if (one.tag && other.tag) return one.tag !== other.tag;
  const [[own], [theirs]] = [one.build, other.build];
  if (theirs === undefined) return false;
  // `6.12.74+deb13+1-amd64` does not say which package it is from, only that it is no older than the first.
  if (own === undefined) return one.flavour !== undefined || (one.tag !== undefined && theirs > 1);
  if (one.tag || other.tag) return other.flavour !== undefined;
  if (one.flavour && other.flavour) return one.flavour !== other.flavour && own >= OWN_SERIES;
  return one.flavour !== undefined && own >= OWN_SERIES !== theirs >= OWN_SERIES;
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
