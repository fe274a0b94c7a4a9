import assert from 'node:assert/strict';
import { test } from 'node:test';
import { TopicModel } from 'visual-words';
import { cosine, near, paint, random, rowsOf, sameOnAnyThreads, sum } from '../support/helpers.mjs';
import { crops } from '../support/textures.mjs';

/** Grids whose halves each draw from one of four topics, of ten words apiece. */
function planted(count, side, seed) {
  const next = random(seed);
  return Array.from({ length: count }, () => {
    const halves = [Math.floor(4 * next()), Math.floor(4 * next())];
    const truth = Array.from(
      { length: side * side },
      (_, i) => halves[Number(i % side >= side / 2)],
    );
    return {
      words: truth.map((topic) => 10 * topic + Math.floor(10 * next())),
      columns: side,
      truth,
    };
  });
}

for (const model of ['lda', 'mrf', 'mtrf']) {
  test(`${model} recovers planted topics, and infers them in new grids`, async () => {
    const reports = [];
    const trained = await TopicModel.train(planted(80, 8, 1), {
      model,
      topics: 4,
      alpha: 0.5,
      sweeps: 400,
      onProgress: (progress) => reports.push(progress.logLikelihood),
    });
    const found = [0, 1, 2, 3].map((topic) =>
      rowsOf(trained.phi).findIndex(
        (row) =>
          cosine(
            [...row],
            Array.from({ length: 40 }, (_, word) => Number(Math.floor(word / 10) === topic)),
          ) > 0.98,
      ),
    );
    assert.deepEqual(found.toSorted(), [0, 1, 2, 3]);
    assert.ok(reports.at(-1) > reports[0]);
    near(trained.training.logLikelihood, -Math.log(10), 0.1);
    for (const { truth, ...grid } of [...planted(3, 8, 2), ...planted(2, 40, 3)]) {
      const { topics, theta, rows } = await trained.infer(grid);
      assert.ok(
        truth.filter((topic, i) => topics[i] === found[topic]).length > 0.97 * truth.length,
      );
      near(
        theta[found[truth[0]]],
        truth.filter((topic) => topic === truth[0]).length / truth.length,
        0.06,
      );
      assert.equal(rows, grid.columns);
    }
  });
}

test('neighbours decide where words cannot', async () => {
  const next = random(4);
  const blurred = (grids) =>
    grids.map((grid) => ({ ...grid, words: grid.words.map((word) => (next() < 0.3 ? 40 : word)) }));
  const [training, [grid]] = [
    blurred(planted(80, 12, 1)),
    blurred(planted(9, 12, 2).filter(({ truth }) => truth[0] !== truth[11])),
  ];
  const smoothness = async (model) => {
    const { topics } = await (
      await TopicModel.train(training, { model, topics: 4, sweeps: 300 })
    ).infer(grid);
    return topics.filter((topic, i) => topic === topics[i + 12]).length / 132;
  };
  const lda = await smoothness('lda');
  for (const model of ['mrf', 'mtrf']) assert.ok((await smoothness(model)) > lda + 0.1, model);
});

test("LDA's perplexity is that of the planted source", async () => {
  const lists = (seed) => planted(60, 10, seed).map(({ words }) => words);
  const model = await TopicModel.train(lists(1), { topics: 4, alpha: 0.1, sweeps: 300 });
  assert.equal(model.model, 'lda');
  near(await model.perplexity(lists(2)), 10 * 2 ** 0.75, 1.6);
  await assert.rejects(
    (await TopicModel.train(planted(3, 4, 1), { sweeps: 1 })).perplexity(lists(2)),
    /'lda'/,
  );
});

test('a corpus of several shards gives the same result on any threads', async () => {
  const corpus = planted(140, 56, 1);
  await sameOnAnyThreads(async () => {
    const { phi, training } = await TopicModel.train(corpus, { topics: 6, sweeps: 3 });
    for (const row of rowsOf(phi)) near(sum(row), 1, 1e-5);
    return [phi, training.documents[139]];
  });
});

test('images give a topic for every site, also images too small for one', async () => {
  const model = await TopicModel.train([...crops(2), paint(5, 5, () => 0), Buffer.from('junk')], {
    topics: 3,
    words: 20,
    sweeps: 5,
  });
  assert.deepEqual([model.training.ids.length, model.training.skipped.length], [7, 1]);
  const { columns, rows, topics, area } = await model.infer(paint(100, 60, (x, y) => x * y));
  assert.deepEqual(
    [columns, rows, topics.length, area],
    [23, 13, 299, { x: 2.5, y: 2.5, width: 92, height: 52 }],
  );
  for (const share of (await model.infer(paint(5, 5, () => 0))).theta) near(share, 1 / 3, 1e-6);
});

test('bad documents are refused', async () => {
  await assert.rejects(TopicModel.train([[1, 2]], { model: 'mtrf' }), /needs a grid/);
  await assert.rejects(TopicModel.train([{ words: [1, 2, 3], columns: 2 }]), /multiple of columns/);
  for (const word of [-1, 0.5, NaN]) await assert.rejects(TopicModel.train([[word]]), /each word/);
  await assert.rejects(TopicModel.train([[5]], { words: 5 }), /not in the vocabulary/);
  await assert.rejects(
    (await TopicModel.train([[0, 1], []])).infer(paint(50, 50, () => 0)),
    /trained on words/,
  );
});
