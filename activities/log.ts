/** Structured logging, in pino's shape. */
export interface Log {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
}

/** A library's caller may bring a log that throws, which must fail no step. */
export function harmless(log: Log): Log {
  const write = (level: keyof Log) => (fields: object, message: string) => {
    void (async () => log[level](fields, message))().catch(() => {});
  };
  return { info: write('info'), warn: write('warn') };
}
