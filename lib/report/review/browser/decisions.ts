// What the user has decided, and the groups that follow from it.
import type { DuplicateGroup, DuplicatePair } from '../../../retrieval/duplicates/groups.js';
import type { Stored } from './storage.js';

/** A file, by the place of its group in the page and its own place in the group as proposed. */
export interface Place {
  group: number;
  file: number;
}

/** It holds places and no names, since other local pages can read what a browser keeps. */
interface Choice {
  keeper: number;
  spared: number[];
  skipped: boolean;
}

export type Choices = [group: number, Choice][];

/** A `fixed` file is a copy that the search itself would not remove. */
export type Fate = 'keep' | 'move' | 'spared' | 'fixed' | 'stays';

export interface Decisions {
  /** The group as the search has proposed it. */
  proposed: (group: number) => DuplicateGroup;
  /** The group as it is now, with its keeper first. */
  decided: (group: number) => DuplicateGroup;
  /** The pairs that a file is in, the most telling first. */
  pairsOf: (place: Place) => DuplicatePair[];
  /** What `trash` is to carry out. */
  accepted: () => DuplicateGroup[];
  isSkipped: (group: number) => boolean;
  fateOf: (place: Place) => Fate;
  keep: (place: Place) => void;
  toggleSpared: (place: Place) => void;
  toggleSkipped: (place: Place) => void;
  reset: (place: Place) => void;
}

export function createDecisions(
  groups: readonly DuplicateGroup[],
  stored: Stored<Choices>,
): Decisions {
  const untouched: Choice = { keeper: 0, spared: [], skipped: false };
  const choices = new Map(stored.read());
  const choiceOf = (group: number): Choice => choices.get(group) ?? untouched;
  const proposed = (group: number): DuplicateGroup => groups[group] as DuplicateGroup;
  const isOpen = (group: number): boolean =>
    proposed(group).kind === 'copies' && !choiceOf(group).skipped;
  const removable = groups.map(({ keep, remove }) => new Set([keep, ...remove]));

  function choose(group: number, change: Partial<Choice>): void {
    if (proposed(group).kind !== 'copies') return;
    choices.set(group, { ...choiceOf(group), ...change });
    stored.write([...choices]);
  }

  function fateOf({ group, file }: Place): Fate {
    const { keeper, spared } = choiceOf(group);
    if (!isOpen(group)) return 'stays';
    if (file === keeper) return 'keep';
    if (!removable[group]?.has(proposed(group).ids[file] ?? '')) return 'fixed';
    return spared.includes(file) ? 'spared' : 'move';
  }

  function decided(group: number): DuplicateGroup {
    const before = proposed(group);
    const { keeper } = choiceOf(group);
    const kept = before.images[keeper];
    if (!choices.has(group) || !kept) return before;
    const others = before.images.filter((image) => image !== kept);
    const moved = before.images.filter((_, file) => fateOf({ group, file }) === 'move');
    const pairs = others.map(({ id, digest }): DuplicatePair => ({
      a: kept.id,
      b: id,
      relation: digest !== undefined && digest === kept.digest ? 'identical' : 'resaved',
    }));
    return {
      kind: before.kind,
      ids: [kept, ...others].map(({ id }) => id),
      keep: kept.id,
      why: keeper === 0 ? before.why : 'It was chosen in the review.',
      remove: moved.map(({ id }) => id),
      spareBytes: moved.reduce((sum, { bytes = 0 }) => sum + bytes, 0),
      images: [kept, ...others],
      pairs,
    };
  }

  return {
    proposed,
    decided,
    fateOf,
    pairsOf({ group, file }) {
      const id = proposed(group).ids[file];
      const rank = ({ relation, b }: DuplicatePair): number =>
        2 * Number(relation === 'edited') + Number(b === id);
      return decided(group)
        .pairs.filter(({ a, b }) => a === id || b === id)
        .sort((x, y) => rank(y) - rank(x));
    },
    accepted: () => [...groups.keys()].filter(isOpen).map(decided),
    isSkipped: (group) => choiceOf(group).skipped,
    keep({ group, file }) {
      if (isOpen(group)) choose(group, { keeper: file });
    },
    toggleSpared({ group, file }) {
      const [fate, { spared }] = [fateOf({ group, file }), choiceOf(group)];
      if (fate === 'move') choose(group, { spared: [...spared, file] });
      if (fate === 'spared') choose(group, { spared: spared.filter((each) => each !== file) });
    },
    toggleSkipped({ group }) {
      choose(group, { skipped: !choiceOf(group).skipped });
    },
    reset({ group }) {
      choose(group, untouched);
    },
  };
}
