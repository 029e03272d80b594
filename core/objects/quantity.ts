const QUANTITY = /^([+-]?(?:\d+\.?\d*|\.\d+))(?:[eE]([+-]?\d+)|([numkMGTPE])|([KMGTPE])i)?$/;
const DECIMAL_EXPONENTS: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/** Reads a Kubernetes quantity, such as `250m`, `1.5Gi` or `2e3`, in its base unit: cores, bytes or pieces. */
export function parseQuantity(text: string): number | undefined {
  const [, digits, exponent, decimal = '', binary] = QUANTITY.exec(text.trim()) ?? [];
  if (digits === undefined) return undefined;
  // Left to the number parser, a power of ten is rounded once; multiplying by 0.001 would round twice.
  const value = binary
    ? Number(digits) * 1024 ** ('KMGTPE'.indexOf(binary) + 1)
    : Number(`${digits}e${exponent ?? DECIMAL_EXPONENTS[decimal] ?? 0}`);
  return Number.isFinite(value) ? value : undefined;
}
