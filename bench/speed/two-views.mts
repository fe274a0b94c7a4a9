import { estimateGeometry, exportColmap, matchImages, type Pose, runtimeInfo } from 'visual-words';
import { scratch } from '../support/data.mjs';
import { sum } from '../support/maths.mjs';
import type { Peer } from '../support/peer.mjs';
import { areaUnderCurve, poseError, relativePose } from '../support/poses.mjs';
import {
  isSolved,
  type PosedPair,
  posedPairs,
  posedScenes,
  steepPairs,
} from '../support/views.mjs';
import { type Benchmark, compare, time, type Timing } from './bench.mjs';

type Timed<T> = T & { seconds: number };
type Matched = PosedPair & { points: number[] };

/** On one thread, both sides count the CPU time of their whole process. */
async function clocked<T extends object>(work: () => Promise<T>): Promise<Timed<T>> {
  const start = process.cpuUsage();
  const { seconds, result } = await time(work);
  const { user, system } = process.cpuUsage(start);
  return { ...result, seconds: runtimeInfo().threads === 1 ? (user + system) / 1e6 : seconds };
}

/** One side of a comparison: the mean time for an item, and the quality of all results. */
function over<Item, Result>(
  items: readonly Item[],
  quality: (runs: [Result, Item][]) => number,
  work: (item: Item) => Promise<Timed<Result>>,
): () => Promise<Timing> {
  return async () => {
    const runs: [Timed<Result>, Item][] = [];
    for (const item of items) runs.push([await work(item), item]);
    const seconds = sum(runs.map(([result]) => result.seconds)) / items.length;
    return { seconds, quality: quality(runs) };
  };
}

const poseQuality = (runs: [{ pose: Pose | null }, PosedPair][]): number =>
  areaUnderCurve(runs.map(([{ pose }, { truth }]) => poseError(pose, truth)));

/** The pose that a fundamental matrix gives with the true cameras. It is not timed. */
async function withPose(
  peer: Peer,
  { points, cameras }: Matched,
  { fundamental, seconds }: Timed<{ fundamental: number[] | null }>,
): Promise<Timed<{ pose: Pose | null }>> {
  if (!fundamental) return { seconds, pose: null };
  const args = { fundamental, points, cameras };
  return { seconds, ...(await peer.call<{ pose: Pose }>('pose_from_fundamental', args)) };
}

export const twoViewBenchmarks: Benchmark[] = [
  {
    name: 'pose',
    async *run({ data, peer, rounds }) {
      const pairs = posedPairs(data);
      const timings = await compare(
        rounds,
        over(pairs, poseQuality, ({ a, b, cameras }) =>
          clocked(() => matchImages(a, b, { model: 'essential', cameras })),
        ),
        over(pairs, poseQuality, ({ a, b, cameras }) =>
          peer.call('pose_by_opencv', { a, b, cameras }),
        ),
      );
      yield {
        work: `files to pose, a pair of ${pairs.length}`,
        peer: 'OpenCV, five-point USAC',
        target: 4,
        measure: 'AUC',
        ...timings,
      };
    },
  },
  {
    name: 'estimators',
    async *run({ data, peer, rounds }) {
      const pairs: Matched[] = [];
      for (const pair of posedPairs(data)) {
        const { a, b } = pair;
        pairs.push({
          ...pair,
          ...(await peer.call<{ points: number[] }>('tentative_matches', { a, b })),
        });
      }
      const common = { peer: 'PoseLib', target: 2, measure: 'AUC' };
      const essential = await compare(
        rounds,
        over(pairs, poseQuality, ({ points, cameras }) =>
          clocked(() => estimateGeometry(points, { model: 'essential', cameras })),
        ),
        over(pairs, poseQuality, ({ points, cameras }) =>
          peer.call('pose_by_poselib', { points, cameras }),
        ),
      );
      yield { work: "essential, on OpenCV's matches of a pair", ...common, ...essential };
      const fundamental = await compare(
        rounds,
        over(pairs, poseQuality, async (pair) =>
          withPose(
            peer,
            pair,
            await clocked(() => estimateGeometry(pair.points, { model: 'fundamental' })),
          ),
        ),
        over(pairs, poseQuality, async (pair) =>
          withPose(peer, pair, await peer.call('fundamental_by_poselib', { points: pair.points })),
        ),
      );
      yield { work: 'fundamental, on the same', ...common, ...fundamental };
    },
  },
  {
    name: 'steep',
    async *run({ data, peer, rounds }) {
      const pairs = steepPairs(data);
      const solved = (runs: [Parameters<typeof isSolved>[0], { truth: number[] }][]): number =>
        runs.filter(([result, { truth }]) => isSolved(result, truth)).length;
      const timings = await compare(
        rounds,
        over(pairs, solved, ({ a, b }) => clocked(() => matchImages(a, b, { wideBaseline: true }))),
        over(pairs, solved, ({ a, b }) => peer.call('match_by_asift', { a, b })),
      );
      yield {
        work: `extreme views, a pair of ${pairs.length}`,
        peer: 'OpenCV, ASIFT',
        target: 10,
        measure: 'solved',
        ...timings,
      };
    },
  },
  {
    name: 'colmap',
    async *run({ data, peer, rounds }) {
      for (const scene of posedScenes(data)) {
        const folder = data.path('strecha', scene);
        const files = { ours: scratch('ours.db'), theirs: scratch('theirs.db') };
        const timings = await compare(
          rounds,
          () => clocked(() => exportColmap(folder, files.ours)),
          () => peer.call('colmap_database', { folder, file: files.theirs }),
        );
        yield { work: `a database of ${scene}`, peer: 'pycolmap', target: 5, ...timings };
        for (const [side, file] of Object.entries(files)) {
          const poses = await peer.call<Partial<Record<string, Pose>>>('colmap_poses', {
            folder,
            file,
          });
          const errors = posedPairs(data, [scene]).map(({ names, truth }) => {
            const [a, b] = names.map((name) => poses[name]);
            return poseError(a && b && relativePose(a, b), truth);
          });
          const work = `COLMAP's mapper on ${side}`;
          yield { work, value: Object.keys(poses).length, unit: 'images' };
          yield { work, value: areaUnderCurve(errors), unit: 'AUC' };
        }
      }
    },
  },
];
