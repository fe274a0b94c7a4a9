// Whether a file shows the picture that it should.
import assert from 'node:assert/strict';
import sharp from 'sharp';
import { readImage } from 'visual-words';
import { cosine, mean, photo } from './helpers.mjs';

/** A photo as a PNG that is not square, so that a turn shows. */
export const sample = (name = 'astronaut', width = 320, height = 240) =>
  sharp(photo(name)).resize(width, height).png().toBuffer();

/** What a picture that is stored with an EXIF orientation looks like upright. */
export const upright = async (picture, orientation) =>
  sharp(await sharp(picture).withMetadata({ orientation }).png().toBuffer())
    .autoOrient()
    .png()
    .toBuffer();

export function correlation(a, b) {
  const centred = (data) => ((average) => data.map((value) => value - average))(mean(data));
  return cosine(centred([...a]), centred([...b]));
}

async function readPair(image, expected, options) {
  const [ours, theirs] = [await readImage(image, options), await readImage(expected, options)];
  assert.deepEqual([ours.width, ours.height], [theirs.width, theirs.height]);
  return [ours.data, theirs.data];
}

export async function assertShows(image, expected, { tolerance = 3, ...options } = {}) {
  const [ours, theirs] = await readPair(image, expected, options);
  const gap = mean(Array.from(ours, (value, i) => Math.abs(value - theirs[i])));
  assert.ok(gap <= tolerance, `they differ by ${gap}`);
}

/** The same picture, in tones that may differ but are not flat. */
export async function assertResembles(image, expected) {
  const [ours, theirs] = await readPair(image, expected);
  const [likeness, tones] = [correlation(ours, theirs), new Set(ours).size];
  assert.ok(likeness > 0.95 && tones > 100, `they correlate by ${likeness}, with ${tones} tones`);
}
