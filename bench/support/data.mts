import { existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';

/** The folder of public data sets; docs/benchmarks.md says what it holds. */
export class Data {
  readonly root: string;

  constructor(root: string) {
    if (!existsSync(root)) throw new Error(`there is no data folder at ${root}`);
    // An index knows files by their real paths.
    this.root = realpathSync(root);
  }

  path(...parts: string[]): string {
    return path.resolve(this.root, ...parts);
  }

  files(...parts: string[]): string[] {
    const folder = this.path(...parts);
    return readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .filter((name) => /\.(jpe?g|png|pgm)$/i.test(name))
      .sort()
      .map((name) => path.join(folder, name));
  }

  /** Image 1 of each scene against images 2 to 4, with the true homography. */
  affinePairs(): { a: string; b: string; truth: number[] }[] {
    return readdirSync(this.path('affine')).flatMap((scene) =>
      [2, 3, 4].map((n) => ({
        a: this.path('affine', scene, 'img1.png'),
        b: this.path('affine', scene, `img${n}.png`),
        truth: readFileSync(this.path('affine', scene, `H1to${n}p`), 'utf8')
          .trim()
          .split(/\s+/)
          .map(Number),
      })),
    );
  }
}

let scratchFolder: string | undefined;

/** A path in a folder that is deleted when the process ends. */
export function scratch(name: string): string {
  if (scratchFolder === undefined) {
    const folder = (scratchFolder = mkdtempSync(path.join(tmpdir(), 'visual-words-')));
    process.on('exit', () => {
      rmSync(folder, { recursive: true });
    });
  }
  return path.join(scratchFolder, name);
}
