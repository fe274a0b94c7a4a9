import {
  type ClassifierOptions,
  type Evaluation,
  evaluateClassifier,
  ImageClassifier,
} from 'visual-words';
import type { Data } from '../support/data.mjs';
import { mean } from '../support/maths.mjs';
import type { Check } from './check.mjs';

export const SEEDS = [1, 2, 3];

export async function trainAndTest(
  data: Data,
  set: string,
  options: ClassifierOptions,
): Promise<Evaluation & { dims: number }> {
  const model = await ImageClassifier.train(data.path(set, 'train'), options);
  return { ...(await evaluateClassifier(model, data.path(set, 'test'))), dims: model.dims };
}

/** Mean class accuracy in per cent, over three seeds. */
export async function accuracyOf(
  data: Data,
  set: string,
  options: ClassifierOptions,
): Promise<number> {
  const accuracies = [];
  for (const seed of SEEDS)
    accuracies.push((await trainAndTest(data, set, { ...options, seed })).meanClassAccuracy);
  return 100 * mean(accuracies);
}

type Row = [set: string, options: ClassifierOptions, floor: number, goal?: number];

function check(name: string, rows: Row[], quick = false): Check {
  return {
    name,
    quick,
    async *run(data) {
      for (const [set, options, floor, goal] of rows)
        yield {
          name: [set, ...(Object.values(options) as string[])].join(', '),
          value: await accuracyOf(data, set, options),
          floor,
          goal,
        };
    },
  };
}

const TOPIC_BOUNDS = {
  scene15: { lda: [68], mrf: [72], mtrf: [73, 78] },
  caltech34: { lda: [54], mrf: [61], mtrf: [62, 68] },
} as const;

export const classificationChecks: Check[] = [
  check(
    'actions',
    [
      ['actions', { method: 'bow', kernel: 'rbf' }, 72.7, 76.7],
      ['actions', { method: 'bow', kernel: 'intersection' }, 77.7, 81.7],
      ['actions', { method: 'pyramid', kernel: 'rbf' }, 78.5, 82.5],
      ['actions', { method: 'pyramid', kernel: 'intersection' }, 86, 90],
    ],
    true,
  ),
  check('pyramid', [
    ['scene15', { method: 'pyramid' }, 74, 78],
    ['caltech34', { method: 'pyramid' }, 66, 70],
  ]),
  {
    name: 'topics',
    async *run(data) {
      for (const [set, bounds] of Object.entries(TOPIC_BOUNDS)) {
        const values = { lda: 0, mrf: 0, mtrf: 0 };
        for (const method of ['lda', 'mrf', 'mtrf'] as const) {
          values[method] = await accuracyOf(data, set, { method });
          yield {
            name: `${set}, ${method}`,
            value: values[method],
            floor: bounds[method][0],
            goal: bounds[method][1],
          };
        }
        yield {
          name: `${set}, mtrf over lda`,
          value: values.mtrf - values.lda,
          // The paper claims this lead for Caltech-101 only.
          floor: set === 'caltech34' ? 3 : undefined,
        };
      }
    },
  },
  check(
    'faces',
    [
      ['orl', { method: 'ncsc' }, 86, 91],
      ['yaleb', { method: 'ncsc' }, 93, 96],
    ],
    true,
  ),
];
