// Joins the parts of the page around one cursor.
import type { ReviewData } from '../data.js';
import type { createCaptions, Decide } from './captions.js';
import type { createComparison } from './comparison.js';
import type { createDecisions, Place } from './decisions.js';
import type { createDom } from './dom.js';
import type { createFrames } from './frames.js';
import type { Binding, listenToKeys } from './keys.js';
import type { createList } from './list.js';
import type { createStorage } from './storage.js';
import type { View } from './view.js';

interface Parts extends Pick<View, 'counted' | 'inBytes'> {
  createCaptions: typeof createCaptions;
  createComparison: typeof createComparison;
  createDecisions: typeof createDecisions;
  createDom: typeof createDom;
  createFrames: typeof createFrames;
  createList: typeof createList;
  createStorage: typeof createStorage;
  listenToKeys: typeof listenToKeys;
}

export function start(parts: Parts): void {
  const { counted, inBytes } = parts;
  const dom = parts.createDom();
  const data = JSON.parse(dom.byId('data').textContent) as ReviewData;
  const { groups } = data;
  const kinds = [...new Set(groups.map(({ kind }) => kind))];
  const key = `visual-words ${data.fingerprint}`;
  const decisions = parts.createDecisions(groups, parts.createStorage(key));
  let cursor: Place = { group: 0, file: 0 };

  const decide: Decide = (action, place) => {
    action(place);
    // The file that was saved no longer holds what is decided.
    dom.byId('saved').hidden = true;
    showTotal();
    go(place);
  };
  const view: View = {
    ...dom,
    ...parts.createCaptions(dom, decisions, decide, inBytes),
    frames: parts.createFrames(data, dom),
    decisions,
    decide,
    go,
    compare,
    counted,
    inBytes,
  };
  const list = parts.createList(view, groups.length);
  const comparison = parts.createComparison(view);
  const { dialog } = comparison;

  function go(place: Place): void {
    const within = (at: number, count: number): number => Math.max(0, Math.min(count - 1, at));
    const group = within(place.group, groups.length);
    cursor = { group, file: within(place.file, decisions.proposed(group).ids.length) };
    showKinds();
    list.show(cursor);
    if (dialog.open) comparison.show(cursor);
    else list.reveal();
  }

  function compare(place: Place): void {
    dialog.showModal();
    go(place);
  }

  function goToKind(at: number): void {
    go({ group: groups.findIndex(({ kind }) => kind === kinds[at % kinds.length]), file: 0 });
  }

  function showKinds(): void {
    const buttons = kinds.map((kind, at) => {
      const label = `${kind} ${groups.filter((each) => each.kind === kind).length}`;
      return dom.button(
        label,
        () => {
          goToKind(at);
        },
        { pressed: kind === groups[cursor.group]?.kind },
      );
    });
    dom.byId('kinds').replaceChildren(...buttons);
  }

  function showTotal(): void {
    const accepted = decisions.accepted();
    const files = accepted.reduce((sum, { remove }) => sum + remove.length, 0);
    const bytes = accepted.reduce((sum, { spareBytes }) => sum + spareBytes, 0);
    dom.byId('total').textContent =
      `${counted(files, 'file')} to move away, freeing ${inBytes(bytes)}`;
  }

  function save(): void {
    const link = document.createElement('a');
    const text = `${JSON.stringify(decisions.accepted(), null, 2)}\n`;
    link.href = URL.createObjectURL(new Blob([text], { type: 'application/json' }));
    link.download = 'decisions.json';
    link.click();
    dom.byId('saved').hidden = false;
  }

  const toGroup = (by: number) => () => {
    go({ group: cursor.group + by, file: 0 });
  };
  const toFile = (by: number) => () => {
    go({ ...cursor, file: cursor.file + by });
  };
  const toPair = (by: number) => () => {
    comparison.step(cursor, by);
  };
  const onCursor = (action: (place: Place) => void) => () => {
    decide(action, cursor);
  };
  const betweenGroups: Binding = ['group', { ArrowUp: toGroup(-1), ArrowDown: toGroup(1) }];
  const deciding: Binding[] = [
    ['keep this', { K: onCursor(decisions.keep) }],
    ['spare file', { X: onCursor(decisions.toggleSpared) }],
    ['skip group', { S: onCursor(decisions.toggleSkipped) }],
    ['reset group', { R: onCursor(decisions.reset) }],
  ];
  const inList: Binding[] = [
    betweenGroups,
    ['file', { ArrowLeft: toFile(-1), ArrowRight: toFile(1) }],
    [
      'compare',
      {
        ' ': () => {
          compare(cursor);
        },
      },
    ],
    ...deciding,
    ['page', { PageUp: toGroup(-list.groupsInPage), PageDown: toGroup(list.groupsInPage) }],
    ['ends', { Home: toGroup(-Infinity), End: toGroup(Infinity) }],
    [
      'next kind',
      {
        N: () => {
          goToKind(kinds.indexOf(decisions.proposed(cursor.group).kind) + 1);
        },
      },
    ],
    ['save', { D: save }],
  ];
  const inComparison: Binding[] = [
    [
      'flick',
      {
        ' ': () => {
          comparison.flick(cursor);
        },
      },
    ],
    ['pair', { ArrowLeft: toPair(-1), ArrowRight: toPair(1) }],
    betweenGroups,
    ...deciding,
    [
      'close',
      {
        Escape: () => {
          dialog.close();
        },
      },
    ],
  ];
  parts.listenToKeys(dom, dom.byId('keys'), inList, () => !dialog.open);
  parts.listenToKeys(dom, dom.byId('comparison-keys'), inComparison, () => dialog.open);
  dialog.addEventListener('close', list.reveal);
  dom.byId('save').addEventListener('click', save);

  const lastPlace = parts.createStorage<Place>(`${key} cursor`);
  addEventListener('pagehide', () => {
    lastPlace.write(cursor);
  });
  showTotal();
  go(lastPlace.read() ?? cursor);
}
