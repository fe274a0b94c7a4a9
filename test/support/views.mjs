// Scenes with known cameras: as bare point pairs, and as rendered photos.
import { tsImport } from 'tsx/esm/api';
import { readImage } from 'visual-words';
import { paint, photo, random } from './helpers.mjs';

export const { apply, poseError, relativePose, rotationError } = await tsImport(
  '../../bench/support/poses.mts',
  import.meta.url,
);

const add = (a, b, scale = 1) => a.map((value, i) => value + scale * b[i]);
const transposed = (m) => [0, 3, 6, 1, 4, 7, 2, 5, 8].map((i) => m[i]);

/** About an axis, by its length in radians. */
export function rotation(axis) {
  const angle = Math.hypot(...axis);
  const [x, y, z] = axis.map((value) => value / (angle || 1));
  const crossing = [0, -z, y, z, 0, -x, -y, x, 0];
  return crossing.map(
    (value, i) =>
      Math.sin(angle) * value +
      (1 - Math.cos(angle)) * [x, y, z][i % 3] * [x, y, z][Math.floor(i / 3)] +
      (i % 4 === 0 ? Math.cos(angle) : 0),
  );
}

/** A camera at `centre` that is turned about `axis`. */
export function poseAt(centre, axis) {
  const turn = rotation(axis);
  return { rotation: turn, translation: apply(turn, centre).map((value) => -value) };
}

export const CAMERAS = [
  [800, 0, 500, 0, 790, 380, 0, 0, 1],
  [950, 2, 520, 0, 960, 370, 0, 0, 1],
];

/** The depth along a ray (x, y, 1) of the first camera, for the i-th point. */
export const LAYOUTS = {
  cloud: (_ray, _i, next) => 4 + 6 * next(),
  wall: ([x, y]) => 6 / (1 - 0.4 * x + 0.2 * y),
  wallAndPosts: (ray, i, next) => (i % 20 === 0 ? 3 + next() : LAYOUTS.wall(ray)),
};

export function randomPose(seed) {
  const next = random(seed + 77);
  const within = (reach) => reach * (2 * next() - 1);
  const direction = [within(1), within(0.5), within(0.7)];
  const centre = direction.map((value) => (1.3 * value) / Math.hypot(...direction));
  return poseAt(centre, [within(0.1), centre[0] / 7 + within(0.1), within(0.5)]);
}

/** Rows of x, y, x' and y' in random order, and for each whether it is true. */
export function plantPairs({
  pose,
  seed = 1,
  layout = 'cloud',
  count = 200,
  wrong = 0,
  noise = 0.3,
}) {
  const next = random(seed);
  const jitter = (value) => value + noise * 2 * (next() + next() + next() - 1.5);
  const seen = (camera, point) => {
    const [x, y, depth] = apply(camera, point);
    return [jitter(x / depth), jitter(y / depth)];
  };
  const pairs = Array.from({ length: count }, (_, i) => {
    const ray = [1.2 * (next() - 0.5), 0.9 * (next() - 0.5), 1];
    const point = add([0, 0, 0], ray, LAYOUTS[layout](ray, i, next));
    const moved = add(apply(pose.rotation, point), pose.translation);
    return { row: [...seen(CAMERAS[0], point), ...seen(CAMERAS[1], moved)], isTrue: true };
  });
  for (let i = 0; i < wrong; i++)
    pairs.push({ row: [1000, 750, 1000, 750].map((side) => side * next()), isTrue: false });
  const mixed = pairs.map((pair) => ({ ...pair, key: next() })).sort((a, b) => a.key - b.key);
  return { rows: mixed.map(({ row }) => row), isTrue: mixed.map(({ isTrue }) => isTrue) };
}

/** Sampson's distance of a pair from a fundamental matrix, in pixels. */
export function epipolarDistance(fundamental, [x, y, u, v]) {
  const [inB, inA] = [apply(fundamental, [x, y, 1]), apply(transposed(fundamental), [u, v, 1])];
  return Math.abs(inB[0] * u + inB[1] * v + inB[2]) / Math.hypot(inA[0], inA[1], inB[0], inB[1]);
}

export const PHOTO_SIZE = { width: 480, height: 360 };
export const PHOTO_CAMERA = [400, 0, 239.5, 0, 400, 179.5, 0, 0, 1];

/** The walls of a room: where each lies along an axis, and the photo that covers it. */
const WALLS = await Promise.all(
  [
    [2, 6, 'astronaut'],
    [0, -2.5, 'coffee'],
    [0, 2.5, 'camera'],
    [1, 1.6, 'gravel'],
    [1, -2, 'grass'],
  ].map(async ([axis, place, name]) => ({ axis, place, texture: await readImage(photo(name)) })),
);

function shadeOf({ data, width, height }, u, v) {
  const [x, y] = [u * (width - 2), v * (height - 2)];
  const [at, across, down] = [Math.floor(y) * width + Math.floor(x), x % 1, y % 1];
  const along = (i) => data[i] + across * (data[i + 1] - data[i]);
  return along(at) + down * (along(at + width) - along(at));
}

/** The room as a camera inside it sees it. */
export function photograph(pose) {
  const back = transposed(pose.rotation);
  const centre = apply(back, pose.translation).map((value) => -value);
  const [f, , cx, , , cy] = PHOTO_CAMERA;
  return paint(PHOTO_SIZE.width, PHOTO_SIZE.height, (x, y) => {
    const ray = [0, 3, 6].map(
      (i) => (back[i] * (x - cx) + back[i + 1] * (y - cy)) / f + back[i + 2],
    );
    let [nearest, wall] = [Infinity];
    for (const each of WALLS) {
      const distance = (each.place - centre[each.axis]) / ray[each.axis];
      if (distance > 0 && distance < nearest) [nearest, wall] = [distance, each];
    }
    const [across, down, ahead] = add(centre, ray, nearest);
    const [u, v] = [
      [ahead, down],
      [across, ahead],
      [across, down],
    ][wall.axis];
    return shadeOf(wall.texture, ((u + 8.5) / 6) % 1, ((v + 8.5) / 6) % 1);
  });
}
