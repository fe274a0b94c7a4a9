// From a set of look-alikes to its groups of copies.
import { resolveReal } from '../../image/folder.js';
import type { ImageOptions } from '../../image/options.js';
import { MultiMap } from '../../runtime/multi-map.js';
import { mapAll } from '../../runtime/streams.js';
import { pipelineWidth } from '../../runtime/threads.js';
import { identityOf } from '../stamps.js';
import type { Content, PixelCache } from './contents.js';
import type { DuplicateGroup, DuplicatePair } from './groups.js';
import { byOrigin, cameraDataOf, REASONS } from './keeper.js';
import { type Picture, sortIntoPictures } from './pictures.js';
import { factsOf, glance, markUnread, type Subject, unlessUnread, withLoaded } from './subject.js';

const LOOKS_IN_FLIGHT = 16;

/** Of several paths to one file only one stays, and never one that leads through a link. */
async function withoutAliases(subjects: readonly Subject[]): Promise<Subject[]> {
  const paths = new MultiMap<unknown, { subject: Subject; isReal: boolean }>();
  const look = async (subject: Subject): Promise<Parameters<typeof paths.add>> => {
    const { id } = subject.image;
    if (!subject.path) return [subject, { subject, isReal: true }];
    const real = await resolveReal(subject.path);
    return [(await identityOf(real)) ?? real, { subject, isReal: real === id }];
  };
  for (const found of await mapAll(subjects, LOOKS_IN_FLIGHT, look)) paths.add(...found);
  return [...paths.values()].flatMap((same) =>
    same
      .sort(
        (a, b) => Number(b.isReal) - Number(a.isReal) || byOrigin(a.subject.image, b.subject.image),
      )
      .slice(0, 1)
      .map(({ subject }) => subject),
  );
}

/** Reads what has to be read. Pixels are needed only where there is more than one content. */
async function contentsOf(
  subjects: readonly Subject[],
  cache: PixelCache,
  job: ImageOptions,
  onRead: () => void,
): Promise<Content[]> {
  const needsPixels = new Set(subjects.map((each) => each.image.digest ?? each)).size > 1;
  const contents = new Map<unknown, Content>();
  const join = (subject: Subject): Content | undefined => {
    const { digest } = subject.image;
    const known = contents.get(digest ?? subject);
    known?.subjects.push(subject);
    if (known) return undefined;
    const content: Content = { subjects: [subject], digest };
    contents.set(digest ?? subject, content);
    return content;
  };
  const examine = async (subject: Subject): Promise<unknown> => {
    const { image, isFile } = subject;
    if (isFile && (contents.has(image.digest) || (!needsPixels && image.format)))
      return join(subject);
    return withLoaded(subject, async (loaded) => {
      const content = join(subject);
      if (content === undefined) return;
      if (needsPixels) await cache.use(content, () => Promise.resolve(), loaded);
      else Object.assign(image, factsOf(await glance(loaded, job)));
    });
  };
  await mapAll(
    subjects,
    pipelineWidth(),
    (each) => unlessUnread(each, () => examine(each)).then(onRead),
    job.signal,
  );

  const sound: Content[] = [];
  for (const content of contents.values()) {
    const [first] = content.subjects;
    // What was read may differ from what was indexed.
    if (contents.size > 1 && !content.traits) await cache.use(content, () => Promise.resolve());
    const { fault, image } = first;
    for (const each of content.subjects) {
      Object.assign(each.image, factsOf(image), { width: image.width, height: image.height });
      if (fault) markUnread(each, fault);
    }
    if (fault) continue;
    const subjects = (await withoutAliases(content.subjects)).sort((a, b) =>
      byOrigin(a.image, b.image),
    );
    for (const each of content.subjects) each.isSpare = true;
    content.subjects = subjects as Content['subjects'];
    sound.push(content);
  }
  return sound;
}

function explain({ keeper, members }: Picture): string {
  if (members.length === 0) return `The files are identical, and this one ${REASONS.name}.`;
  const reasons = [...new Set(members.map(({ reason }) => REASONS[reason]))];
  const data = ({ traits }: Content): number => (traits ? cameraDataOf(traits) : 0);
  const lacks = members.some(({ content }) => data(content) > data(keeper));
  return `It ${new Intl.ListFormat('en').format(reasons)}.${lacks ? ' Another copy has camera data that it lacks.' : ''}`;
}

function toGroup(picture: Picture): DuplicateGroup {
  const { keeper, members } = picture;
  const keep = keeper.subjects[0].image.id;
  const images = [keeper, ...members.map(({ content }) => content)].flatMap(({ subjects }) =>
    subjects.map(({ image }) => image),
  );
  const ids = images.map(({ id }) => id);
  const pairs = ids.slice(1).map((b, i): DuplicatePair => ({
    a: keep,
    b,
    relation: i + 1 < keeper.subjects.length ? 'identical' : 'resaved',
  }));
  const spareBytes = images.slice(1).reduce((sum, { bytes = 0 }) => sum + bytes, 0);
  return {
    kind: 'copies',
    ids,
    keep,
    why: explain(picture),
    remove: ids.slice(1),
    spareBytes,
    images,
    pairs,
  };
}

/** Marks as spare every subject that another one stands for. */
export async function copiesAmong(
  subjects: readonly Subject[],
  cache: PixelCache,
  job: ImageOptions,
  onRead: () => void,
): Promise<DuplicateGroup[]> {
  const contents = await contentsOf(subjects, cache, job, onRead);
  const pictures = await sortIntoPictures(contents, cache, job);
  for (const content of contents) cache.forget(content);
  for (const { keeper } of pictures) keeper.subjects[0].isSpare = false;
  return pictures.map(toGroup).filter(({ ids }) => ids.length > 1);
}
