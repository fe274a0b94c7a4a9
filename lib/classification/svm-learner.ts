import { choice, pick, type Checked, withDefaults } from '../runtime/options.js';
import type { Learner, Predictor } from './method.js';
import { withSamples } from '../learning/samples.js';
import { Svm, SVM_SETTINGS } from '../learning/svm.js';

const KERNELS = ['linear', 'rbf', 'intersection', 'chi2', 'exp-chi2'] as const;
const LEARNER_SETTINGS = withDefaults(SVM_SETTINGS, { classWeights: 'balanced' });

/** For histograms, to which every kernel applies. */
export const HISTOGRAM_SVM = {
  ...LEARNER_SETTINGS,
  kernel: choice(KERNELS, 'intersection', SVM_SETTINGS.kernel.help),
};

/** For vectors with negative values. */
export const SIGNED_SVM = {
  ...LEARNER_SETTINGS,
  kernel: choice(['linear', 'rbf'], 'linear', SVM_SETTINGS.kernel.help),
};

function asPredictor(svm: Svm<string>): Predictor {
  const validated = svm.trials.find(({ C }) => Math.abs(C / svm.C - 1) < 1e-4);
  return {
    classes: svm.classes,
    multiLabel: svm.multiLabel,
    chosen: { C: svm.C, ...(validated && { validationAccuracy: validated.accuracy }) },
    loss: validated?.loss,
    predict: (vectors, job) => svm.predict(vectors, job),
    store: () => svm.store(),
  };
}

/** With `compact`, vectors are held as bytes, which suits long ones whose values are all alike in size. */
export function svmLearner(compact: boolean): Learner<Checked<typeof SVM_SETTINGS>> {
  return {
    learn: (vectors, labelling, settings, job) =>
      withSamples(vectors, compact, async (samples) =>
        asPredictor(
          await Svm.fit(samples, labelling, {
            ...pick(SVM_SETTINGS, settings),
            probabilities: true,
            ...job,
          }),
        ),
      ),
    restore: async (stored) => asPredictor(await Svm.restore<string>(stored)),
  };
}
