import type { SingleBar } from 'cli-progress';
import type { JobOptions, Progress } from '../runtime/jobs.js';

/** A file's name may hold control characters, which a terminal would obey. */
export function printable(text: string): string {
  return text.replace(
    /\p{Cc}/gu,
    (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`,
  );
}

export { counted, inBytes } from '../report/amounts.js';

/** Results on stdout; warnings and progress on stderr. */
export class Terminal {
  /** What to pass to the library's long calls. */
  readonly job: JobOptions;
  readonly #json: boolean;
  #bar: SingleBar | undefined;
  #stage: string | undefined;

  constructor(json: boolean, signal: AbortSignal) {
    this.#json = json;
    this.job = {
      signal,
      onProgress: process.stderr.isTTY
        ? (progress): void => {
            this.#show(progress);
          }
        : undefined,
    };
  }

  #show({ stage, done, total }: Progress): void {
    if (stage !== this.#stage) {
      this.clear();
      const { SingleBar: Bar, Presets } = require('cli-progress') as typeof import('cli-progress');
      const counts = total === 1 ? '{percentage}%' : '{value}/{total}, {eta_formatted} left';
      const format = total === undefined ? `${stage} {value}` : `${stage} {bar} ${counts}`;
      this.#bar = new Bar(
        { format, clearOnComplete: true, barsize: 30, etaBuffer: 100, linewrap: true },
        Presets.shades_classic,
      );
      this.#bar.start(total ?? Infinity, done);
      this.#stage = stage;
    }
    this.#bar?.update(done);
  }

  /** Takes the progress bar away, until there is more progress. */
  clear(): void {
    this.#bar?.stop();
    this.#bar = this.#stage = undefined;
  }

  /** Prints one result: as a line of JSON, or as lines for a person. */
  print(value: object, lines: string | readonly string[]): void {
    this.clear();
    console.log(this.#json ? JSON.stringify(value) : [lines].flat().map(printable).join('\n'));
  }

  /** For a person only. */
  remark(line: string): void {
    if (!this.#json) this.print({}, line);
  }

  warn(message: string): void {
    this.clear();
    console.error(printable(message));
  }

  skipped(id: string, error: Error): void {
    this.warn(
      `skipped ${error.message.startsWith(id) ? error.message : `${id}: ${error.message}`}`,
    );
  }
}
