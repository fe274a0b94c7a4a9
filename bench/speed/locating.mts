import { writeFileSync } from 'node:fs';
import sharp from 'sharp';
import { locate, type Place, type RawImage } from 'visual-words';
import { scratch } from '../support/data.mjs';
import { sum } from '../support/maths.mjs';
import {
  buttonScene,
  countFound,
  DISPLAY_SCALES,
  pictureScene,
  reportedMaterial,
} from '../support/scenes.mjs';
import { type Benchmark, compare, time } from './bench.mjs';

const SCENES = 8;
/** The peer is told the only scales that occur, while `locate` searches all from 0.5 to 2. */
const RATIOS = [...new Set(DISPLAY_SCALES.flatMap((a) => DISPLAY_SCALES.map((b) => a / b)))];

const ROWS = [
  ['a button', buttonScene, 'OpenCV, matchTemplate', 'match_template', { scales: RATIOS }],
  ['a picture', pictureScene, 'OpenCV, SIFT', 'locate_by_sift', {}],
] as const;

async function decode(file: Buffer): Promise<RawImage> {
  const { data, info } = await sharp(file).raw().toBuffer({ resolveWithObject: true });
  return { data, width: info.width, height: info.height };
}

function save(name: string, bytes: Buffer): string {
  writeFileSync(scratch(name), bytes);
  return scratch(name);
}

export const locatingBenchmark: Benchmark = {
  name: 'locate',
  async *run({ data, peer, rounds }) {
    for (const [thing, makeScene, name, call, settings] of ROWS) {
      const cases = await Promise.all(
        Array.from({ length: SCENES }, async (_, i) => {
          const planted = await makeScene(reportedMaterial(data), i);
          const { template, scene } = planted;
          return {
            planted,
            pixels: [await decode(template), await decode(scene)] as const,
            files: [save(`${call}-${i}-template`, template), save(`${call}-${i}-scene`, scene)],
          };
        }),
      );
      const f1 = (places: Pick<Place, 'region'>[][]): number =>
        (2 * sum(cases.map(({ planted }, i) => countFound(planted, places[i] ?? [])))) /
        (places.flat().length + sum(cases.map(({ planted }) => planted.instances.length)));
      const timings = await compare(
        rounds,
        async () => {
          const { seconds, result } = await time(() =>
            Promise.all(cases.map(({ pixels }) => locate(...pixels))),
          );
          return { seconds, quality: f1(result) };
        },
        async () => {
          const { seconds, places } = await peer.call<{
            seconds: number;
            places: Pick<Place, 'region'>[][];
          }>(call, { pairs: cases.map(({ files }) => files), ...settings });
          return { seconds, quality: f1(places) };
        },
      );
      yield {
        label: `locate ${thing}`,
        work: `locate ${thing} in ${SCENES} decoded scenes of 2560×1440`,
        peer: name,
        target: 2,
        measure: 'F1',
        ...timings,
      };
    }
  },
};
