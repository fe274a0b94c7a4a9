// The data sets of two views: `strecha` with its true cameras, and `evd` with its true maps.
import { readdirSync, readFileSync } from 'node:fs';
import type { Camera, Pose } from 'visual-words';
import type { Data } from './data.mjs';
import { median, project } from './maths.mjs';
import { relativePose } from './poses.mjs';

export interface PosedPair {
  a: string;
  b: string;
  names: [string, string];
  cameras: [Camera, Camera];
  truth: Pose;
  /** How many frames apart they are. */
  gap: number;
}

export interface SteepPair {
  a: string;
  b: string;
  truth: number[];
}

export const posedScenes = (data: Data): string[] => readdirSync(data.path('strecha')).sort();

/** All pairs up to four frames apart. */
export function posedPairs(data: Data, scenes = posedScenes(data)): PosedPair[] {
  return scenes.flatMap((scene) => {
    const text = readFileSync(data.path('strecha', scene, 'cameras.json'), 'utf8');
    const views = Object.entries(
      JSON.parse(text) as Record<string, Record<'K' | 'R' | 't', number[]>>,
    )
      .map(([name, { K, R, t }]) => ({ name, camera: K, rotation: R, translation: t }))
      .sort((a, b) => a.name.localeCompare(b.name));
    return views.flatMap((a, i) =>
      views.slice(i + 1, i + 5).map((b, between): PosedPair => ({
        a: data.path('strecha', scene, a.name),
        b: data.path('strecha', scene, b.name),
        names: [a.name, b.name],
        cameras: [a.camera, b.camera],
        truth: relativePose(a, b),
        gap: between + 1,
      })),
    );
  });
}

export function steepPairs(data: Data): SteepPair[] {
  return readdirSync(data.path('evd'))
    .sort()
    .map((name) => ({
      a: data.path('evd', name, '1.jpg'),
      b: data.path('evd', name, '2.jpg'),
      truth: readFileSync(data.path('evd', name, 'H.txt'), 'utf8')
        .trim()
        .split(/\s+/)
        .map(Number),
    }));
}

/** Whether it is verified, with a median inlier within 10 pixels of the true map. */
export function isSolved(
  { verified, points }: { verified: boolean; points: ArrayLike<number> },
  truth: readonly number[],
): boolean {
  const errors = Array.from({ length: points.length / 4 }, (_, i) => {
    const [x, y] = project(truth, points[4 * i] ?? 0, points[4 * i + 1] ?? 0);
    return Math.hypot(x - (points[4 * i + 2] ?? 0), y - (points[4 * i + 3] ?? 0));
  });
  return verified && median(errors) <= 10;
}
