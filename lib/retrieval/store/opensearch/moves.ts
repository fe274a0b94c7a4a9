// A cluster has no transactions. So an image is copied before it is deleted, in an order that never
// overwrites one which has yet to move: an interruption can leave an image twice, but cannot lose it.
import { randomUUID } from 'node:crypto';
import { chunks, mapAll } from '../../../runtime/streams.js';
import { idTaken, type Move, notIndexed } from '../store.js';
import type { BulkWriter } from './bulk.js';
import type { Cluster, Found } from './cluster.js';
import {
  type ImageDocument,
  keyOf,
  RECORD_FIELDS,
  revisionOf,
  toDocument,
  toRecord,
} from './documents.js';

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
      // In the same folder, so that the next sync finds it if this one is cut off.
      const spare = `${move.from}.${randomUUID()}`;
      blocked.set(move.to, { from: spare, to: move.to });
      group = [{ ...move, to: spare }];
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
  lenient: boolean,
): Promise<string[]> {
  const copied = lenient ? undefined : await checkMoves(cluster, moves);
  const arrived = new Set<string>();
  const moveOne = async (move: Move, found: Found<ImageDocument>): Promise<void> => {
    const [{ from, to, revision, changes }, origin] = [move, originOf(found)];
    if (revision !== undefined && revision !== revisionOf(found)) return;
    const target = {
      key: keyOf(to),
      source: { ...toDocument({ ...toRecord(found._source), ...changes, id: to }), origin },
    };
    const action = from === to || copied?.has(to) ? 'index' : 'create';
    const copy = await writer.write({
      action,
      ...target,
      ifStill: from === to ? found : undefined,
    });
    if (copy.result === 'conflict') {
      const [there] = await cluster.read<Partial<ImageDocument>>([target.key], ['origin']);
      if (!copy.repeated || there?._source.origin !== origin) {
        if (lenient) return;
        throw idTaken(to);
      }
    }
    const gone =
      from === to
        ? undefined
        : await writer.write({ action: 'delete', key: found._id, ifStill: found });
    if (
      !gone ||
      gone.result === 'deleted' ||
      gone.repeated ||
      action === 'index' ||
      copy.result === 'conflict'
    ) {
      arrived.add(to);
      return;
    }
    // Someone else has moved, replaced or removed the image first. A copy that is surely ours goes again.
    await writer.write({ action: 'delete', key: target.key, ifStill: copy });
    if (lenient) return;
    throw cluster.error({
      code: 'BUSY',
      message: `${JSON.stringify(from)} was changed while it was being moved`,
    });
  };
  for (const group of inSafeOrder(moves)) {
    await mapAll(chunks(group, MOVES_PER_STEP), 2, async (some) => {
      const found = await cluster.read<ImageDocument>(
        some.map(({ from }) => keyOf(from)),
        RECORD_FIELDS,
      );
      await Promise.all(
        some.map(async (move, i) => {
          if (found[i]) await moveOne(move, found[i]);
          else if (!lenient) throw notIndexed(move.from);
        }),
      );
    });
  }
  return moves.flatMap(({ to }) => (arrived.has(to) ? to : []));
}
