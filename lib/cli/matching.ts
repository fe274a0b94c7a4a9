// The command that compares two images.
import { type Command, Option } from 'commander';
import { isEpipolar, toleranceOf } from '../matching/geometry.js';
import {
  MATCH_OPTIONS,
  matchImages,
  type MatchOptions,
  type MatchResult,
} from '../matching/match.js';
import { describeMatch, matchPage } from '../report/match-page.js';
import { misuse } from '../runtime/errors.js';
import { checkOptions, pick } from '../runtime/options.js';
import { type Invocation, onRun, writePage } from './command.js';
import { type ExitCodeFlag, exitCodeOption, noteAnswer } from './exit-code.js';
import { addSettings, parseJson } from './flags.js';
import { checkWarpTarget, writeWarped } from './warping.js';

type MatchFlags = MatchOptions & ExitCodeFlag & { html?: string; warp?: string };

function rows(name: string, values: readonly number[] | null | undefined): string[] {
  if (!values) return [];
  const cells = values.map((value) => value.toPrecision(6).padStart(14));
  const lines = [0, 3, 6].map((i) => cells.slice(i, i + 3).join(''));
  return [name, ...lines].filter((line) => line !== '');
}

function matchLines(result: MatchResult, epipolar: boolean): string[] {
  const { verified, homography, fundamental, pose, rotation } = result;
  if (!verified) return [describeMatch(result, epipolar)];
  return [
    describeMatch(result, epipolar),
    ...rows(epipolar ? 'homography' : '', homography),
    ...rows('fundamental', fundamental),
    ...rows('rotation', rotation),
    ...rows('translation', pose?.translation),
  ];
}

async function match({
  args: [a = '', b = ''],
  flags,
  terminal,
}: Invocation<MatchFlags>): Promise<void> {
  const [options, job] = [pick(MATCH_OPTIONS, flags), { signal: terminal.job.signal }];
  const epipolar = isEpipolar(flags.model);
  if (flags.warp !== undefined) {
    if (epipolar)
      throw misuse(TypeError, `--warp needs a flat model, and not ${flags.model ?? ''}`);
    await checkWarpTarget(flags.warp, [a, b]);
  }
  const result = await matchImages(a, b, { ...options, ...job });
  const { verified, inliers, homography, coverage, region, mirrored, tentative } = result;
  const { scene, fundamental, pose, rotation } = result;
  const points = Array.from({ length: result.points.length / 4 }, (_, i) =>
    [...result.points.subarray(4 * i, 4 * i + 4)].map((value) => Number(value.toFixed(2))),
  );
  terminal.print(
    {
      ...{ verified, inliers, homography, coverage, region, mirrored, tentative },
      ...(epipolar && { scene, fundamental }),
      ...(flags.model === 'essential' && { pose, rotation }),
      points,
    },
    matchLines(result, epipolar),
  );
  noteAnswer(flags, verified ? 'found' : 'notFound');
  const settings = { ...checkOptions(MATCH_OPTIONS, options), tolerance: toleranceOf(flags) };
  await writePage(flags.html, () => matchPage(a, b, result, settings));
  if (flags.warp === undefined) return;
  if (verified && homography) await writeWarped(flags.warp, [a, b], homography, job);
  else terminal.warn(`${flags.warp} is not written, since the images do not match`);
}

export function addMatchCommand(program: Command): void {
  const matching = program
    .command('match')
    .description('find the map between two images, or the pose between their cameras')
    .argument('<a>')
    .argument('<b>')
    .addOption(exitCodeOption())
    .option('--html <file>', 'write a page that draws the matches')
    .option('--warp <file>', 'write the first image, laid onto the second')
    .addOption(
      new Option('--cameras <json>', 'two calibration matrices, each as nine numbers').argParser(
        parseJson,
      ),
    );
  onRun(addSettings(matching, 'Settings', MATCH_OPTIONS), match);
}
