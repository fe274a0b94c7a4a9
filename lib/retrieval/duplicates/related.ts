// Pairs of images whose keypoints agree, and of look-alikes that differ only in a small part.
import { detect } from '../../features/sift.js';
import { quietly } from '../../image/options.js';
import type { Checked } from '../../runtime/options.js';
import { mapInOrder } from '../../runtime/streams.js';
import { pipelineWidth } from '../../runtime/threads.js';
import type { Context } from '../context.js';
import { type Hit, lookUp } from '../search.js';
import type { Encoded } from '../store/store.js';
import type { Content, PixelCache } from './contents.js';
import { Chains, type DuplicateGroup } from './groups.js';
import { nearestOf } from './look-alikes.js';
import type { DUPLICATE_OPTIONS } from './options.js';
import { geometryOf } from './relation.js';
import { type Subject, unlessUnread, withLoaded } from './subject.js';

type Options = Checked<typeof DUPLICATE_OPTIONS>;

const FIRST_SHORTLIST = 12;
/** The first image of a large family finds all of it, so the others need only their nearest. */
const LARGE_FAMILY = 48;
/** No edit that could be verified has a lower ASMK* score. */
const LEAST_SCORE = 0.008;
/** Look-alikes that differ in more than this share of the picture are unrelated, unless keypoints agree. */
const SMALL_EDIT = 0.1;

/** Collects the pairs that are not proven copies. */
export class Relations {
  readonly #related = new Chains();
  readonly #unchecked = new Chains();
  /** Pairs of either sort. */
  readonly #all = new Chains();
  readonly #contents = new WeakMap<Subject, Content>();

  constructor(
    private readonly cache: PixelCache,
    private readonly options: Options,
  ) {}

  groups(): DuplicateGroup[][] {
    return [this.#unchecked.groups('unchecked'), this.#related.groups('related')];
  }

  /** Lists the subjects of a set that could not be read, each with the nearest one that could. */
  async addUnread(set: readonly Subject[]): Promise<void> {
    const [first, ...unread] = set.filter(({ load }) => !load);
    if (first === undefined) return;
    const read = set.filter(({ load, isSpare }) => load && !isSpare);
    const nearest = await nearestOf([first, ...unread], read, this.options);
    for (const [{ image: a }, { image: b }] of [
      ...unread.map((each) => [first, each] as const),
      ...nearest,
    ])
      if (this.#all.claim(a.id, b.id)) this.#unchecked.add(a, b, { relation: 'unchecked' });
  }

  #compare(a: Subject, b: Subject): ReturnType<PixelCache['compare']> {
    const contentOf = (subject: Subject): Content => {
      const content = this.#contents.get(subject) ?? {
        subjects: [subject],
        digest: subject.image.digest,
      };
      this.#contents.set(subject, content);
      return content;
    };
    return this.cache.compare(contentOf(a), contentOf(b));
  }

  /** Flat and blurry pictures have too few keypoints to be paired by them. */
  async addSmallEdits(set: readonly Subject[]): Promise<void> {
    const pictures = set.filter(({ load, isSpare }) => load && !isSpare);
    for (const [a, b] of await nearestOf(pictures, pictures, this.options)) {
      if (this.#related.together(a.image.id, b.image.id)) continue;
      const { changed, changedShare = 1 } = (await this.#compare(a, b)) ?? {};
      if (changedShare <= SMALL_EDIT)
        this.#related.add(a.image, b.image, { relation: 'edited', changed });
    }
  }

  async #queriesOf({ store, codec }: Context, subject: Subject): Promise<Encoded[]> {
    const { options } = this;
    const mirrors = options.related && options.mirror;
    if (subject.isStale) {
      const features = await unlessUnread(subject, () =>
        withLoaded(subject, (image) => detect(image, codec.features, quietly(options))),
      );
      const sides = mirrors ? [false, true] : [false];
      return features
        ? Promise.all(sides.map((side) => codec.forQuery(features, side, options)))
        : [];
    }
    const record = await store.load(subject.image.id);
    // It may have been removed meanwhile.
    if (record === undefined) return [];
    return codec.forStored(record, mirrors, options);
  }

  async #verifiedHits(context: Context, subject: Subject): Promise<Hit[]> {
    const { id } = subject.image;
    const minScore = context.codec.settings.scoring === 'asmk' ? LEAST_SCORE : 0;
    const found: Hit[] = [];
    for (const [side, query] of (await this.#queriesOf(context, subject)).entries()) {
      const judged = new Set([id, ...found.map((hit) => hit.id)]);
      // The shortlist grows for as long as its last part still holds relatives.
      for (let top = FIRST_SHORTLIST, more = true; more; top *= 4) {
        const lookup = {
          ...this.options,
          top,
          verified: top,
          minScore,
          mirrored: side > 0,
          judged,
        };
        const hits = (await lookUp(context, query, lookup)).map(({ hit }) => hit);
        for (const hit of hits) judged.add(hit.id);
        for (const hit of hits) if (hit.verified) found.push(hit);
        more =
          hits.length === top &&
          hits.slice(-top / 4).some(({ verified }) => verified) &&
          this.#all.sizeAt(id) < LARGE_FAMILY;
      }
    }
    return found;
  }

  async #name(from: Subject, to: Subject, hit: Hit): Promise<() => void> {
    const { swapped, ...geometry } = geometryOf(from.image, to.image, hit);
    const [a, b] = swapped ? [to.image, from.image] : [from.image, to.image];
    const comparison =
      geometry.relation || !(from.load && to.load) ? undefined : await this.#compare(from, to);
    const relation = geometry.relation ?? (comparison ? 'edited' : 'unchecked');
    const pair = {
      ...geometry,
      relation,
      ...(comparison?.changed && { changed: comparison.changed }),
    } as const;
    return () => {
      if (relation === 'unchecked') this.#unchecked.add(a, b, pair);
      else if (this.options.related) this.#related.add(a, b, pair);
    };
  }

  /** Searches the index for each of `queries`. Only `subjects` that no other stands for count as hits. */
  async addByKeypoints(
    context: Context,
    queries: readonly Subject[],
    subjects: readonly Subject[],
  ): Promise<void> {
    const { signal, onProgress } = this.options;
    const byId = new Map(subjects.map((each) => [each.image.id, each]));
    const search = async (from: Subject): Promise<[Subject, Hit[]]> => [
      from,
      await this.#verifiedHits(context, from),
    ];
    const all = this.#all;
    async function* newPairs(): AsyncGenerator<[Subject, Subject, Hit], void, undefined> {
      let done = 0;
      for await (const [from, hits] of mapInOrder(queries, pipelineWidth(), search, signal)) {
        let paired = 0;
        for (const hit of hits) {
          const [{ id }, to] = [from.image, byId.get(hit.id)];
          if (to === undefined || to.isSpare || to.isStale) continue;
          // In a large family, the nearest few pairs of each image say all that there is to say.
          if ((paired++ >= FIRST_SHORTLIST && all.together(id, hit.id)) || !all.claim(id, hit.id))
            continue;
          all.add(from.image, to.image, { relation: 'unchecked' });
          yield [from, to, hit];
        }
        onProgress?.({ stage: 'relating', done: ++done, total: queries.length });
      }
    }
    for await (const add of mapInOrder(
      newPairs(),
      pipelineWidth(),
      (pair) => this.#name(...pair),
      signal,
    ))
      add();
  }
}
