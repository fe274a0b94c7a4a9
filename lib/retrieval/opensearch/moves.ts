// A cluster has no transactions. So an image is copied before it is deleted, in an order that never
// overwrites one which has yet to move: an interruption can leave an image twice, but cannot lose it.
import { randomUUID } from 'node:crypto';
import { chunks, mapAll } from '../../runtime/streams.js';
import { notIndexed } from '../context.js';
import { idTaken, type Move } from '../store.js';
import type { BulkWriter } from './bulk.js';
import type { Cluster, Found } from './cluster.js';
import { type ImageDocument, keyOf, RECORD_FIELDS, toDocument, toRecord } from './documents.js';

const MOVES_PER_STEP = 32;

const originOf = ({ _id, _seq_no, _primary_term }: Found<unknown>): string =>
  [_id, _primary_term, _seq_no].join();

/** Groups moves so that each group's targets have been left by the groups before it. */
export function* inSafeOrder(moves: readonly Move[]): Generator<Move[], void, undefined> {
  const leaving = new Set(moves.flatMap(({ from, to }) => (from === to ? [] : from)));
  const isBlocked = ({ from, to }: Move): boolean => from !== to && leaving.has(to);
  const blocked = new Map(moves.filter(isBlocked).map((move) => [move.to, move]));
  let group = moves.filter((move) => !isBlocked(move));
  for (;;) {
    if (group.length === 0) {
      // Only cycles are left. One image steps aside.
      const [move] = blocked.values();
      if (move === undefined) return;
      const spare = `moving ${randomUUID()}`;
      blocked.set(move.to, { ...move, from: spare });
      group = [{ from: move.from, to: spare, file: move.file }];
    }
    yield group;
    group = group.flatMap(({ from }) => blocked.get(from) ?? []);
    for (const { to } of group) blocked.delete(to);
  }
}

/** Resolves with the targets that hold a copy which an interrupted move has left. */
async function checkMoves(cluster: Cluster, moves: readonly Move[]): Promise<Set<string>> {
  const sources = new Set(moves.map(({ from }) => from));
  const copied = new Set<string>();
  for (const some of chunks(moves, 8 * MOVES_PER_STEP)) {
    const keys = some.flatMap(({ from, to }) => [keyOf(from), keyOf(to)]);
    const found = await cluster.read<Partial<ImageDocument>>(keys, ['id', 'origin']);
    for (const [i, { from, to }] of some.entries()) {
      const [source, target] = found.slice(2 * i);
      if (source === undefined) throw notIndexed(from);
      if (target === undefined || sources.has(to)) continue;
      if (target._source.origin !== originOf(source)) throw idTaken(to);
      copied.add(to);
    }
  }
  return copied;
}

export async function moveImages(
  cluster: Cluster,
  writer: BulkWriter,
  moves: readonly Move[],
  replace: boolean,
): Promise<void> {
  const copied = replace ? undefined : await checkMoves(cluster, moves);
  const moveOne = async ({ from, to, file }: Move, found: Found<ImageDocument>): Promise<void> => {
    const origin = originOf(found);
    const source = { ...toDocument({ ...toRecord(found._source), id: to, file }), origin };
    if (from === to) {
      await writer.write({ action: 'index', key: found._id, source, ifStill: found });
      return;
    }
    const action = (copied?.has(to) ?? true) ? 'index' : 'create';
    if ((await writer.write({ action, key: keyOf(to), source })) === 'conflict') {
      // A request that had to be sent again finds its own copy.
      const [target] = await cluster.read<Partial<ImageDocument>>([keyOf(to)], ['origin']);
      if (target?._source.origin !== origin) throw idTaken(to);
    }
    await writer.write({ action: 'delete', key: found._id, ifStill: found });
  };
  for (const group of inSafeOrder(moves)) {
    await mapAll(chunks(group, MOVES_PER_STEP), 2, async (some) => {
      const found = await cluster.read<ImageDocument>(
        some.map(({ from }) => keyOf(from)),
        RECORD_FIELDS,
      );
      await Promise.all(some.flatMap((move, i) => (found[i] ? moveOne(move, found[i]) : [])));
    });
  }
}
