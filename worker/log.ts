import { destination, type Logger, pino, stdTimeFunctions } from 'pino';

/** JSON lines, to a file or else to stderr. */
export function createLog(file?: string): Logger {
  return pino(
    { base: undefined, timestamp: stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    destination({ dest: file ?? 2, sync: true, mkdir: true }),
  );
}
