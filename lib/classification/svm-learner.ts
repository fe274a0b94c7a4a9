import { addon } from '../runtime/addon.js';
import { bytesOf, createMatrix, withMatrix } from '../runtime/matrix.js';
import { choice, pick, type Settled, withDefaults } from '../runtime/options.js';
import { calls } from './calls.js';
import type { Learner, Predictor } from './method.js';
import { Svm, SVM_SETTINGS } from './svm.js';

const KERNELS = ['linear', 'rbf', 'intersection', 'chi2', 'exp-chi2'] as const;
const LEARNER_SETTINGS = withDefaults(SVM_SETTINGS, { classWeights: 'balanced' });

/** For histograms, to which every kernel applies. */
export const HISTOGRAM_SVM = { ...LEARNER_SETTINGS, kernel: choice(KERNELS, 'intersection', SVM_SETTINGS.kernel.help) };

/** For vectors with negative values. */
export const SIGNED_SVM = { ...LEARNER_SETTINGS, kernel: choice(['linear', 'rbf'], 'linear', SVM_SETTINGS.kernel.help) };

function asPredictor(svm: Svm<string>): Predictor {
  const validated = svm.trials.find(({ C }) => Math.abs(C / svm.C - 1) < 1e-4);
  return {
    classes: svm.classes,
    multiLabel: svm.multiLabel,
    chosen: { C: svm.C, ...(validated && { validationAccuracy: validated.accuracy }) },
    predict: (vectors, job) => svm.predict(vectors, job),
    store: () => svm.store(),
  };
}

/** With `compact`, vectors are held as bytes, which suits long ones whose values are all alike in size. */
export function svmLearner(compact: boolean): Learner<Settled<typeof SVM_SETTINGS>> {
  return {
    learn: ({ count, dims, each }, labelling, settings, job) =>
      withMatrix(createMatrix(count, dims, !compact), async (matrix) => {
        const steps = new Float32Array(compact ? count : 0);
        let row = 0;
        for await (const values of each) {
          if (compact) steps[row] = calls().writeCompact({ matrix, row, values });
          else addon().writeMatrix({ matrix, offset: row * values.byteLength, piece: bytesOf(values) });
          row++;
        }
        return asPredictor(await Svm.fit({ samples: matrix, steps }, labelling, { ...pick(SVM_SETTINGS, settings), probabilities: true, ...job }));
      }),
    restore: async (stored) => asPredictor(await Svm.restore<string>(stored)),
  };
}
