import { download, rowsOf } from '../runtime/matrix.js';
import { derived, pick, real, SEED, type Checked, whole } from '../runtime/options.js';
import { RandomProjection2D } from '../subspace/projection.js';
import { withSamples } from '../learning/samples.js';
import {
  SubspaceClassifier,
  type SubspaceMethod,
  subspaceSettings,
} from '../learning/subspace-classifier.js';
import {
  defineMethod,
  type Encoder,
  type Encoding,
  type Method,
  type Predictor,
} from './method.js';

const PROJECTION_SETTINGS = {
  imageSize: whole(24, 1, 1024, 'side of the square that images are brought to'),
  projectionSize: derived(
    whole(undefined, 1, 256, 'side of their projection'),
    'five sixths of the image size',
  ),
  power: real(0.5, 0.05, 4, 'raise grey values to this power'),
  seed: SEED,
};

type Settings = Checked<typeof PROJECTION_SETTINGS>;

function encoderOf(projection: RandomProjection2D, { power }: Settings): Encoder {
  const tones = Float32Array.from({ length: 256 }, (_, grey) => (grey / 255) ** power);
  return {
    dims: projection.dims,
    encode: ({ data }, { signal }) =>
      projection.measure({ data: new Float32Array(data).map((grey) => tones[grey] ?? 0) }, true, {
        signal,
      }),
    store: () => projection.store(),
  };
}

const projectionEncoding: Encoding<Settings> = {
  length: ({ imageSize }) => imageSize ** 2,
  featureKinds: () => [],
  workingSize: (_, { imageSize }) => ({ width: imageSize, height: imageSize }),
  async learn(_, settings, { signal }) {
    const { imageSize, projectionSize = Math.ceil((5 * imageSize) / 6), seed } = settings;
    const side = whole(1, 1, imageSize).check(projectionSize, 'projectionSize');
    return encoderOf(
      await RandomProjection2D.create({
        width: imageSize,
        height: imageSize,
        columns: side,
        rows: side,
        seed,
        signal,
      }),
      settings,
    );
  },
  restore: async (stored, settings) =>
    encoderOf(await RandomProjection2D.restore(stored), settings),
};

function asPredictor(model: SubspaceClassifier<string>): Predictor {
  const validated = model.curve.find(({ kappa }) => kappa === model.kappa);
  return {
    classes: model.classes,
    multiLabel: false,
    chosen: validated ? { kappa: model.kappa, validationAccuracy: validated.accuracy } : {},
    async predict(vectors, job) {
      const { distances } = await model.predict(vectors, job);
      // Shares that fall steeply with distance. They rank, but are no probabilities.
      const scores = { ...distances, data: distances.data.slice() };
      for (const row of rowsOf(scores)) {
        const nearest = row.reduce((a, b) => Math.min(a, b));
        const weights = row.map((distance) =>
          distance === nearest ? 1 : (nearest / distance) ** 8,
        );
        const total = weights.reduce((a, b) => a + b);
        row.set(weights.map((weight) => weight / total));
      }
      return { scores, distances };
    },
    store: () => model.store(),
  };
}

export function subspaceMethod(method: SubspaceMethod): Method {
  const own = subspaceSettings(method);
  return defineMethod(
    (): typeof PROJECTION_SETTINGS => ({ ...own, ...PROJECTION_SETTINGS }),
    projectionEncoding,
    {
      learn: (vectors, labelling, settings, job) =>
        withSamples(vectors, false, async ({ samples, groups }) => {
          const labels = Array.from(labelling.single(), (at) => labelling.classes[at] ?? '');
          return asPredictor(
            await SubspaceClassifier.fit(
              await download(samples),
              labels,
              {
                ...pick(own, settings),
                method,
                ...job,
              },
              groups,
            ),
          );
        }),
      restore: async (stored) => asPredictor(await SubspaceClassifier.restore<string>(stored)),
    },
  );
}
