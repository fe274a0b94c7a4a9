// The distinct contents among some subjects, and their pixels, of which only so many fit in memory.
import type { LoadedImage } from '../../image/input.js';
import type { ImageOptions } from '../../image/options.js';
import {
  comparePixels,
  type Comparison,
  inspect,
  type Traits,
} from '../../matching/pixel-check.js';
import { release } from '../../runtime/addon.js';
import { factsOf, type Subject, unlessUnread, withLoaded } from './subject.js';

/** Subjects with the same bytes. */
export interface Content {
  subjects: [Subject, ...Subject[]];
  digest: string | undefined;
  /** Present once it has been decoded. */
  traits?: Traits;
}

type Inspection = Awaited<ReturnType<typeof inspect>>;

interface Held {
  inspection: Promise<Inspection | undefined>;
  planes?: Inspection['planes'];
  users: number;
}

const MOST_IDLE_BYTES = 192 * 2 ** 20;

export class PixelCache {
  /** The longest unused comes first. */
  readonly #held = new Map<Content, Held>();
  #bytes = 0;

  constructor(private readonly job: ImageOptions) {}

  async #inspect(content: Content, given?: LoadedImage): Promise<Inspection | undefined> {
    if (given) return inspect(given, this.job);
    const [subject] = content.subjects;
    // What is read again says nothing of what was judged before, so the subject stays as it was.
    const again = { ...subject, image: { ...subject.image } };
    return unlessUnread(subject, () =>
      withLoaded(again, async (loaded) =>
        again.image.digest === content.digest ? inspect(loaded, this.job) : undefined,
      ),
    );
  }

  /** Gives nothing if the content cannot be read any more, or has changed. `given` is its image. */
  async use<T>(
    content: Content,
    work: (inspection: Inspection) => Promise<T>,
    given?: LoadedImage,
  ): Promise<T | undefined> {
    const held = this.#held.get(content) ?? { inspection: this.#inspect(content, given), users: 0 };
    this.#held.delete(content);
    this.#held.set(content, held);
    held.users++;
    try {
      const inspection = await held.inspection;
      if (inspection && !held.planes) {
        const { traits, planes } = inspection;
        [content.traits, held.planes] = [traits, planes];
        this.#bytes += planes.bytes;
        Object.assign(content.subjects[0].image, factsOf(traits), {
          width: traits.width,
          height: traits.height,
        });
      }
      return inspection && (await work(inspection));
    } finally {
      held.users--;
      for (const [oldest] of this.#held) {
        if (this.#bytes <= MOST_IDLE_BYTES) break;
        this.forget(oldest);
      }
    }
  }

  compare(a: Content, b: Content): Promise<Comparison | undefined> {
    return this.use(a, (first) => this.use(b, (second) => comparePixels(first, second, this.job)));
  }

  forget(content: Content): void {
    const held = this.#held.get(content);
    if (held?.users !== 0) return;
    this.#held.delete(content);
    if (held.planes === undefined) return;
    this.#bytes -= held.planes.bytes;
    release(held.planes.handle);
  }

  clear(): void {
    for (const [content] of this.#held) this.forget(content);
  }
}
