// The groups around the cursor. However many groups and files there are, it draws one page of each.
import type { Place } from './decisions.js';
import type { View } from './view.js';

export interface List {
  groupsInPage: number;
  show: (cursor: Place) => void;
  /** Scrolls to the cursor and gives it the focus. */
  reveal: () => void;
}

export function createList(view: View, total: number): List {
  const [groupsInPage, filesInPage] = [20, 12];
  const { element, button, decisions } = view;
  const main = view.byId('groups');
  let last: Place | undefined;

  function pageAround(at: number, size: number, count: number): number[] {
    const first = at - (at % size);
    return Array.from({ length: Math.min(size, count - first) }, (_, i) => first + i);
  }

  function card(place: Place, isCurrent: boolean): HTMLElement {
    const [pair] = decisions.pairsOf(place);
    const picture = view.frames.alone(place, pair);
    const classes = `${decisions.fateOf(place)}${isCurrent ? ' current' : ''}`;
    const figure = element(
      'figure',
      classes,
      picture,
      view.caption(place, pair),
      view.buttons(place),
    );
    figure.tabIndex = -1;
    figure.addEventListener('click', ({ target }) => {
      if (picture.contains(target as Node)) view.compare(place);
      // Drawing the card again would drop the text that was selected to be copied.
      else if (!isCurrent && getSelection()?.isCollapsed) view.go(place);
    });
    return figure;
  }

  function heading(place: Place): HTMLElement {
    const { kind, ids, why, spareBytes } = decisions.decided(place.group);
    const isSkipped = decisions.isSkipped(place.group);
    const outcome = isSkipped ? 'Skipped: all of them stay.' : `Frees ${view.inBytes(spareBytes)}`;
    const what =
      kind === 'copies' ? `${ids.length} copies` : view.counted(ids.length, `${kind} file`);
    return element(
      'div',
      'row',
      element('h2', '', `Group ${place.group + 1}: ${what}`),
      element('span', 'quiet grow', kind === 'copies' ? outcome : why),
      button('Compare', () => {
        view.compare(place);
      }),
      kind === 'copies' &&
        button(
          'Skip',
          () => {
            view.decide(decisions.toggleSkipped, place);
          },
          { pressed: isSkipped },
        ),
    );
  }

  function section(group: number, cursor: Place): HTMLElement {
    const { ids } = decisions.proposed(group);
    const isCurrent = group === cursor.group;
    const at = isCurrent ? cursor.file : 0;
    const cards = pageAround(at, filesInPage, ids.length).map((file) =>
      card({ group, file }, isCurrent && file === at),
    );
    const pager = view.pager(at, filesInPage, ids.length, (file) => {
      view.go({ group, file });
    });
    return element(
      'section',
      `${isCurrent ? 'current' : ''}${decisions.isSkipped(group) ? ' skipped' : ''}`,
      heading({ group, file: at }),
      element('div', 'grid', ...cards),
      pager.length > 0 && element('nav', '', ...pager),
    );
  }

  return {
    groupsInPage,
    show(cursor) {
      const shown = pageAround(cursor.group, groupsInPage, total);
      if (last && shown.includes(last.group)) {
        for (const group of new Set([last.group, cursor.group]))
          main.children[shown.indexOf(group)]?.replaceWith(section(group, cursor));
      } else {
        main.replaceChildren(...shown.map((group) => section(group, cursor)));
      }
      view.byId('pages').replaceChildren(
        ...view.pager(cursor.group, groupsInPage, total, (group) => {
          view.go({ group, file: 0 });
        }),
      );
      last = cursor;
    },
    reveal() {
      const figure = main.querySelector<HTMLElement>('figure.current');
      figure?.closest('section')?.scrollIntoView({ block: 'nearest' });
      figure?.scrollIntoView({ block: 'nearest' });
      figure?.focus({ preventScroll: true });
    },
  };
}
