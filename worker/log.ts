import { destination, type Logger, pino, stdTimeFunctions } from 'pino';

const MOST_UNWRITTEN = 4 * 1024 * 1024;

/** JSON lines, to a file or else to stderr. A full disk or a pipe that nobody reads costs lines, and holds up no step. */
export function createLog(file?: string): Logger {
  const output = destination({ dest: file ?? 2, sync: false, mkdir: true, mode: 0o600, maxLength: MOST_UNWRITTEN });
  output.on('error', () => {});
  return pino(
    { base: undefined, timestamp: stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    output,
  );
}
