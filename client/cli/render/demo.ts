// The demo's screen: its own words, the commands that it types, and the run as `slipway status --watch` shows it.
import { styleText } from 'node:util';
import { createLogUpdate } from 'log-update';
import wrapAnsi from 'wrap-ansi';
import { count } from '../../../core/text.js';
import { connectClient } from '../../../worker/connection.js';
import { Runs } from '../../runs.js';
import { isOver, type RunStatus } from '../../status.js';
import { format, table } from '../output.js';
import { progressView } from './progress.js';
import { renderStatus } from './status.js';

type Requests = { sent: number; failed: number };

const WIDEST = 100;

export class DemoScreen {
  readonly #stream = process.stdout;
  readonly #draw = createLogUpdate(this.#stream, { showCursor: true });
  #isSilent = false;

  heading(text: string): void {
    this.#write(`\n${this.#styled('bold', `== ${text} `.padEnd(this.#width, '='))}\n`);
  }

  say(text: string): void {
    this.#write(`\n${format(wrapAnsi(text, this.#width).split('\n'), this.#stream)}`);
  }

  table(rows: string[][]): void {
    this.#write(`\n${format(table(rows, '  '), this.#stream)}`);
  }

  command(line: string): void {
    this.#write(`\n${this.#styled('cyan', `$ ${line}`)}\n`);
  }

  output(text: string): void {
    this.#write(format(text.trimEnd().split('\n'), this.#stream));
  }

  async *follow(address: string, run: string, requests: () => Requests): AsyncGenerator<RunStatus> {
    const client = await connectClient({ connection: { address }, namespace: 'default' });
    const lines = this.#stream.isTTY ? undefined : progressView({});
    try {
      if (lines) this.#write('\n');
      for await (const status of new Runs(client).follow(run)) {
        if (this.#isSilent) return;
        if (lines) lines.update(status);
        else if (isOver(status)) this.#write(format(['', ...renderStatus(status)], this.#stream));
        else this.#redraw(status, requests());
        yield status;
      }
    } finally {
      this.#draw.done();
      await client.connection.close();
    }
  }

  /** Drops whatever a scenario still says while its servers are taken away. */
  silence(): void {
    this.#isSilent = true;
  }

  #redraw(status: RunStatus, { sent, failed }: Requests): void {
    // Only the stages, so that it fits a small terminal: the next commands to type are not for the audience.
    const shown = renderStatus(status);
    const body = shown.slice(shown.indexOf(''), shown.includes('Next:') ? shown.indexOf('Next:') : undefined);
    const footer = `traffic  ${count(sent, 'request')} sent, ${failed} failed`;
    this.#draw(format([...body, footer], this.#stream));
  }

  get #width(): number {
    return Math.min(WIDEST, this.#stream.columns || WIDEST);
  }

  #styled(style: 'bold' | 'cyan', text: string): string {
    return this.#stream.isTTY && this.#stream.hasColors() ? styleText(style, text, { validateStream: false }) : text;
  }

  #write(text: string): void {
    if (this.#isSilent) return;
    if (this.#stream.isTTY) this.#draw.clear();
    this.#stream.write(text);
  }
}
