import assert from 'node:assert/strict';
import { test } from 'node:test';
import { TopicModel } from 'visual-words';
import { calls } from '../../dist/topics/calls.js';
import { sum } from '../support/helpers.mjs';

const rising = (start, count) => (count === 0 ? 1 : (start + count - 1) * rising(start, count - 1));

/** Every way of giving `count` sites one of `topics`. */
const statesOf = (count, topics) =>
  Array.from({ length: topics ** count }, (_, state) =>
    Array.from({ length: count }, (__, i) => Math.floor(state / topics ** i) % topics),
  );

/** The total variation between the sampler's states and their exact, unnormalised weights. */
async function distanceFromPosterior(documents, settings, weigh) {
  const native = calls();
  const corpus = native.createCorpus({});
  for (const { words, columns } of documents)
    native.addToCorpus({ corpus, words: Int32Array.from(words), columns });
  const trainer = await native.createTopicTrainer({ corpus, seed: 1, sigma: 0, ...settings })
    .promise;
  const [seen, draws] = [new Map(), 30_000];
  for (let draw = 0; draw < draws; draw++) {
    await native.sweepTopics({ trainer, sweeps: 2 }).promise;
    const state = documents
      .flatMap((_, index) => [...native.trainedDocument({ trainer, index }).topics])
      .join();
    seen.set(state, (seen.get(state) ?? 0) + 1);
  }
  const words = documents.flatMap((document) => document.words);
  const states = statesOf(words.length, settings.topics);
  const likelihood = (state) =>
    Array.from({ length: settings.topics }, (_, topic) => {
      const own = words.filter((__, i) => state[i] === topic);
      return (
        Array.from({ length: settings.words }, (__, word) =>
          rising(settings.beta, own.filter((each) => each === word).length),
        ).reduce((a, b) => a * b) / rising(settings.words * settings.beta, own.length)
      );
    }).reduce((a, b) => a * b);
  const weights = states.map((state) => likelihood(state) * weigh(state));
  return (
    sum(
      states.map((state, i) =>
        Math.abs((seen.get(state.join()) ?? 0) / draws - weights[i] / sum(weights)),
      ),
    ) / 2
  );
}

test('the LDA sampler matches the exact posterior of a small corpus', async () => {
  const documents = [[0, 0, 1], [1, 2], [0]].map((words) => ({ words, columns: words.length }));
  const prior = (alpha) => (state) =>
    [
      [0, 3],
      [3, 5],
      [5, 6],
    ]
      .flatMap(([from, to]) =>
        [0, 1].map((topic) =>
          rising(alpha, state.slice(from, to).filter((each) => each === topic).length),
        ),
      )
      .reduce((a, b) => a * b);
  const settings = { model: 'lda', topics: 2, words: 3, alpha: 0.7, beta: 0.4 };
  assert.ok((await distanceFromPosterior(documents, settings, prior(0.7))) < 0.025);
  // The measure does notice a slightly wrong prior.
  assert.ok((await distanceFromPosterior(documents, settings, prior(1.1))) > 0.05);
});

test('the MRF sampler matches the exact posterior of a small grid', async () => {
  const edges = [
    [0, 1],
    [1, 2],
    [3, 4],
    [4, 5],
    [0, 3],
    [1, 4],
    [2, 5],
  ];
  const potts = (state) => Math.exp(0.6 * edges.filter(([a, b]) => state[a] === state[b]).length);
  assert.ok(
    (await distanceFromPosterior(
      [{ words: [0, 0, 1, 0, 1, 1], columns: 3 }],
      { model: 'mrf', topics: 2, words: 2, alpha: 1, beta: 0.5, sigma: 0.6 },
      potts,
    )) < 0.025,
  );
});

test('draws follow their weights at every number of topics', async () => {
  // With one word and a huge β all topics are equally likely, in whichever lane and vector they lie.
  for (const topics of [3, 17, 50, 64, 130]) {
    const { training } = await TopicModel.train(Array(20).fill(Array(2000).fill(0)), {
      topics,
      alpha: 1e6,
      beta: 1e6,
      sweeps: 2,
    });
    const counts = Array(topics).fill(0);
    for (const document of training.documents) for (const topic of document.topics) counts[topic]++;
    const expected = 40_000 / topics;
    assert.ok(
      sum(counts.map((count) => (count - expected) ** 2 / expected)) <
        topics + 5 * Math.sqrt(2 * topics),
      `${topics} topics`,
    );
  }
});
