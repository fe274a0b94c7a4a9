// Two files, large and in one place, to flick between. The cursor is on the one that is shown.
import type { DuplicatePair } from '../../../retrieval/duplicates/groups.js';
import type { Place } from './decisions.js';
import type { View } from './view.js';

export interface Comparison {
  dialog: HTMLDialogElement;
  show: (cursor: Place) => void;
  flick: (cursor: Place) => void;
  /** Goes on to another pair of the group. */
  step: (cursor: Place, by: number) => void;
}

export function createComparison(view: View): Comparison {
  const { element, button, decisions } = view;
  const dialog = view.byId('comparison') as HTMLDialogElement;
  let last: DuplicatePair | undefined;

  const placeOf = (group: number, id: string): Place => ({
    group,
    file: decisions.proposed(group).ids.indexOf(id),
  });

  /** The two that were compared last stay together, also when a new keeper turns their pair round. */
  function pairAt({ group, file }: Place): {
    pair: DuplicatePair;
    at: number;
    pairs: DuplicatePair[];
  } {
    const { pairs } = decisions.decided(group);
    const isLast = ({ a, b }: DuplicatePair): boolean =>
      [a, b].every((id) => id === last?.a || id === last?.b);
    const own = decisions.pairsOf({ group, file });
    const pair = (own.find(isLast) ?? own[0]) as DuplicatePair;
    return { pair, at: pairs.findIndex(({ a, b }) => a === pair.a && b === pair.b), pairs };
  }

  function flick(cursor: Place): void {
    const { a, b } = pairAt(cursor).pair;
    view.go(placeOf(cursor.group, decisions.proposed(cursor.group).ids[cursor.file] === a ? b : a));
  }

  function goToPair(cursor: Place, to: number): void {
    const pair = pairAt(cursor).pairs[to];
    if (!pair) return;
    last = pair;
    view.go(placeOf(cursor.group, pair.b));
  }

  function side(place: Place, pair: DuplicatePair, cursor: Place): HTMLElement {
    const figure = element(
      'figure',
      place.file === cursor.file ? 'current' : '',
      view.caption(place, pair),
      view.buttons(place),
    );
    figure.addEventListener('click', () => {
      view.go(place);
    });
    return figure;
  }

  function show(cursor: Place): void {
    const { pair, at, pairs } = pairAt(cursor);
    last = pair;
    const picture = view.frames.inPlace(cursor, pair);
    picture.addEventListener('click', () => {
      flick(cursor);
    });
    const top = element(
      'div',
      'row',
      element(
        'h2',
        '',
        `Group ${cursor.group + 1}${decisions.isSkipped(cursor.group) ? ', skipped' : ''}`,
      ),
      element('span', 'quiet grow', 'This is a preview: the files may hold finer detail.'),
      ...view.pager(at, 1, pairs.length, (to) => {
        goToPair(cursor, to);
      }),
      button('Flick', () => {
        flick(cursor);
      }),
      button('Close', () => {
        dialog.close();
      }),
    );
    // By place and not by role, so that choosing a keeper does not swap the sides.
    const sides = [pair.a, pair.b]
      .map((id) => placeOf(cursor.group, id))
      .sort((x, y) => x.file - y.file);
    view
      .byId('pair')
      .replaceChildren(
        top,
        picture,
        element('div', 'sides', ...sides.map((place) => side(place, pair, cursor))),
      );
    dialog.focus();
  }

  return {
    dialog,
    show,
    flick,
    step(cursor, by) {
      goToPair(cursor, pairAt(cursor).at + by);
    },
  };
}
