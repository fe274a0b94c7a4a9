// A thumbnail in the pixels of its original, with what has changed outlined.
import type { DuplicateImage, DuplicatePair } from '../../../retrieval/duplicates/groups.js';
import type { ReviewData } from '../data.js';
import type { Place } from './decisions.js';
import type { Dom } from './dom.js';

export interface Frames {
  /** A file by itself, with the outline of a pair that it is in. */
  alone: (place: Place, pair: DuplicatePair | undefined) => SVGElement;
  /** One file of a pair, to be shown in the other's stead: a crop lies where it was cut from. */
  inPlace: (place: Place, pair: DuplicatePair) => SVGElement;
}

export function createFrames({ groups, previews }: ReviewData, { shape }: Dom): Frames {
  const imageAt = ({ group, file }: Place): DuplicateImage =>
    groups[group]?.images[file] as DuplicateImage;
  const firstOf = ({ group }: Place, { a }: DuplicatePair): DuplicateImage =>
    imageAt({ group, file: groups[group]?.ids.indexOf(a) ?? 0 });

  /** From the pixels of `a` to those of `b`, which is the file at `place`. */
  function mapOf(place: Place, pair: DuplicatePair): DOMMatrix {
    const [a, b] = [firstOf(place, pair), imageAt(place)];
    const [xx = b.width / a.width, xy = 0, x = 0, yx = 0, yy = b.height / a.height, y = 0] =
      pair.transform ?? [];
    return new DOMMatrix([xx, yx, xy, yy, x, y]);
  }

  function outline(place: Place, pair: DuplicatePair): SVGElement | undefined {
    if (!pair.changed) return undefined;
    const map = pair.a === imageAt(place).id ? new DOMMatrix() : mapOf(place, pair);
    const { p1, p2, p3, p4 } = DOMQuad.fromRect(pair.changed);
    const corners = [p1, p2, p3, p4].map(({ x, y }) =>
      map.transformPoint({ x: x - 0.5, y: y - 0.5 }),
    );
    return shape('polygon', { points: corners.map(({ x, y }) => `${x},${y}`).join(' ') });
  }

  function draw(
    place: Place,
    pair: DuplicatePair | undefined,
    frame = imageAt(place),
    map = new DOMMatrix(),
  ): SVGElement {
    const { id, width, height } = imageAt(place);
    const href = previews.uris[previews.places[place.group]?.[place.file] ?? -1];
    const picture = href
      ? shape('image', { x: -0.5, y: -0.5, width, height, preserveAspectRatio: 'none', href })
      : shape('text', { x: width / 2, y: height / 2, 'font-size': width / 14 }, 'no picture');
    return shape(
      'svg',
      { viewBox: `-0.5 -0.5 ${frame.width} ${frame.height}`, role: 'img', 'aria-label': id },
      shape('g', { transform: map.toString() }, picture, pair && outline(place, pair)),
    );
  }

  return {
    alone: draw,
    inPlace: (place, pair) =>
      pair.relation === 'cropped' && pair.b === imageAt(place).id
        ? draw(place, pair, firstOf(place, pair), mapOf(place, pair).inverse())
        : draw(place, pair),
  };
}
