// Writes the golden files with the code of this checkout; test/fixtures/golden/README.md says when.
// Usage: npm run opensearch -- -- node scripts/golden.mjs <new folder>
import * as fs from 'node:fs';
import path from 'node:path';
import { brotliCompressSync, constants } from 'node:zlib';
import { ImageIndex, Vocabulary } from 'visual-words';
import { openIndex } from 'visual-words/opensearch';
import { askIndex, GOLDEN_ROOT, MODELS, toPlain } from '../test/support/golden.mjs';
import { cli, photo, PHOTOS, scratch } from '../test/support/helpers.mjs';

const [out, work, answers] = [process.argv[2], scratch(), {}];
const at = (name) => path.join(work, name);
const names = ['astronaut', 'camera', 'cat', 'coffee', 'rocket', 'text'];
const settings = {
  vocabulary: await Vocabulary.train(PHOTOS, { words: 96, iterations: 3 }),
  maxFeatures: 250,
  minFeatures: 0,
};

async function fill(index) {
  for (const [i, name] of names.entries()) {
    const metadata = { name, rank: i, tags: [i % 2 ? 'odd' : 'even'], notes: { é: [null, 1.5] } };
    await index.add(path.join(GOLDEN_ROOT, `${name}.jpg`), i === 5 ? {} : { metadata });
  }
  await index.add(photo('brick'), { id: 'removed', metadata: { secret: 'an old secret' } });
  await index.add(fs.readFileSync(photo('cat')), { id: 'renamed', metadata: { own: true } });
  await index.rename('renamed', 'own id ✓');
  await index.remove('removed');
}

async function writeIndex(name, options, more) {
  const index = await ImageIndex.open(at(name), { ...settings, ...options });
  await fill(index);
  await more?.(index);
  answers[name] = await askIndex(index);
  await index.close();
}

/** Lists are stored from 2²² features on. Equal ones take next to no room once compressed. */
function fillRun(index) {
  const count = 2 ** 15;
  const image = {
    count,
    keypoints: new Float32Array(5 * count).fill(2),
    descriptors: new Uint8Array(128 * count).fill(45),
    width: 9,
    height: 9,
    settings: { rootSift: true, maxPixels: Infinity },
  };
  return index.addAll(Array.from({ length: 128 }, (_, i) => ({ id: `filler ${i}`, image })));
}

fs.mkdirSync(GOLDEN_ROOT);
try {
  for (const name of names) fs.copyFileSync(photo(name), path.join(GOLDEN_ROOT, `${name}.jpg`));
  // The copy of an open index and its log is what a kill would leave.
  await writeIndex('asmk.vwi', {}, () => {
    for (const end of ['', '-wal']) fs.copyFileSync(at(`asmk.vwi${end}`), at(`killed.vwi${end}`));
  });
  await writeIndex('tfidf.vwi', { scoring: 'tfidf' });
  await writeIndex('listed.vwi', {}, fillRun);

  const url = `${process.env.VISUAL_WORDS_TEST_CLUSTER}/golden`;
  const index = await openIndex(url, { ...settings, shards: 1, replicas: 0 });
  await fill(index);
  answers.opensearch = await askIndex(index);
  await index.close();
  const { golden } = await (await fetch(url)).json();
  const { hits } = await (await fetch(`${url}/_search?size=100`)).json();
  const { similarity, translog } = golden.settings.index;
  const dump = {
    definition: { settings: { similarity, translog }, mappings: golden.mappings },
    documents: hits.hits.map(({ _id, _source }) => ({ _id, _source })),
  };
  fs.writeFileSync(at('opensearch.json'), JSON.stringify(dump));
} finally {
  fs.rmSync(GOLDEN_ROOT, { recursive: true });
}

for (const [name, { train, ask }] of Object.entries(MODELS)) {
  const model = await train();
  await model.save(at(`${name}.vwm`));
  answers[name] = toPlain(await ask(model));
}
await cli(['compress', photo('cat'), '--max-pixels', '1024', '--out', at('measurements.vwm')]);
[answers.measurements] = (
  await cli(['reconstruct', at('measurements.vwm'), '--original', photo('cat'), '--json'])
).json;
fs.writeFileSync(at('answers.json'), JSON.stringify(answers));

for (const name of fs.readdirSync(work, { recursive: true })) {
  if (fs.statSync(at(name)).isDirectory()) continue;
  const params = { [constants.BROTLI_PARAM_QUALITY]: 9 };
  fs.mkdirSync(path.dirname(path.join(out, name)), { recursive: true });
  fs.writeFileSync(
    path.join(out, `${name}.br`),
    brotliCompressSync(fs.readFileSync(at(name)), { params }),
  );
}
