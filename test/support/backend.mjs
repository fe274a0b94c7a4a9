// Where the conformance suite keeps its indexes: in files, or on the cluster that `npm run opensearch` has started.
import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { ImageIndex } from 'visual-words';
import { buildIndex, openIndex } from 'visual-words/opensearch';
import { scratch } from './helpers.mjs';

export const CLUSTER = process.env.VISUAL_WORDS_TEST_CLUSTER;

export const newLocation = () =>
  CLUSTER ? `${CLUSTER}/test-${randomUUID()}` : path.join(scratch(), 'index.vwi');

export const openAt = (location, options) =>
  CLUSTER ? openIndex(location, { shards: 2, ...options }) : ImageIndex.open(location, options);

export const openNew = (options) => openAt(newLocation(), options);

export const buildAt = (location, source, options) =>
  CLUSTER
    ? buildIndex(location, source, options)
    : ImageIndex.build(source, { ...options, path: location });

/** The start of a script that opens `input.location` as `index`, and has `input.photo`'s features as `image`. */
export const OPEN = `
  const open = ${CLUSTER ? "(await import('visual-words/opensearch')).openIndex" : 'vw.ImageIndex.open'};
  const index = await open(input.location, { vocabulary: input.vocabulary });
  const image = await vw.sift(input.photo);`;
