// What is said of a file, and the buttons that decide on it.
import type { DuplicateImage, DuplicatePair } from '../../../retrieval/duplicates/groups.js';
import type { Decisions, Fate, Place } from './decisions.js';
import type { Dom } from './dom.js';

/** Makes a decision on a file, and shows what follows. */
export type Decide = (action: (place: Place) => void, place: Place) => void;

export interface Captions {
  /** The second file of a pair is told how it relates to the first. */
  caption: (place: Place, pair: DuplicatePair | undefined) => HTMLElement;
  buttons: (place: Place) => HTMLElement | false;
}

export function createCaptions(
  { element, button }: Dom,
  decisions: Decisions,
  decide: Decide,
  inBytes: (bytes: number) => string,
): Captions {
  const fates: Record<Fate, string> = {
    keep: '✓ Keep',
    move: 'Move away',
    spared: 'Spared',
    fixed: 'Stays',
    stays: 'Stays',
  };
  const nameOf = (id: string): string => /[^/\\]*$/.exec(id)?.[0] || id;
  const folderOf = (id: string): string => id.slice(0, -nameOf(id).length);
  const line = (classes: string, ...parts: (string | false | undefined)[]): HTMLElement =>
    element('div', classes, parts.filter(Boolean).join(' · '));

  function dateOf({ taken, modified }: DuplicateImage): string | undefined {
    const text = taken ?? modified;
    if (text === undefined) return undefined;
    // A camera's time has no zone, so it is read and shown as local time, which leaves it as it is.
    const date = new Date(text);
    const shown = Number.isNaN(date.getTime())
      ? text
      : date.toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
    return `${taken === undefined ? 'Modified' : 'Taken'} ${shown}`;
  }

  function describe({ a, b, relation, mirrored }: DuplicatePair): string {
    const words = {
      identical: 'Identical to',
      resaved: 'Same picture as',
      unchecked: 'Looks like',
      turned: mirrored ? 'Turned or mirrored from' : 'Turned from',
      cropped: 'Cropped from',
      edited: 'Edited from',
    };
    // Copies in other folders often share a name.
    const other =
      folderOf(a) === folderOf(b) ? nameOf(a) : `${nameOf(folderOf(a).slice(0, -1))}/${nameOf(a)}`;
    return `${words[relation]} ${other}`;
  }

  return {
    caption(place, pair) {
      const image = decisions.proposed(place.group).images[place.file] as DuplicateImage;
      const { id, width, height, bytes, format, camera, unread } = image;
      const fate = decisions.fateOf(place);
      return element(
        'figcaption',
        '',
        element('span', `fate ${fate}`, fates[fate]),
        line('name', nameOf(id)),
        line('facts', `${width} × ${height}`, bytes !== undefined && inBytes(bytes), format),
        line('date', dateOf(image), camera),
        pair?.b === id && line('relation', describe(pair)),
        unread !== undefined && line('', `Not read: ${unread}`),
        line('quiet', folderOf(id)),
      );
    },
    buttons(place) {
      const fate = decisions.fateOf(place);
      if (fate === 'stays') return false;
      if (fate === 'keep') return element('div', 'why', decisions.decided(place.group).why);
      return element(
        'div',
        'row',
        button('Keep this instead', () => {
          decide(decisions.keep, place);
        }),
        fate !== 'fixed' &&
          button(
            'Spare',
            () => {
              decide(decisions.toggleSpared, place);
            },
            { pressed: fate === 'spared' },
          ),
      );
    },
  };
}
