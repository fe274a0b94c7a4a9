// The one shape of every trained model. Classes have it structurally, as most lie in lower layers.
// classification/models.ts lists them, and there the compiler checks each against it.
import type { ModelSource } from '../formats/container.js';
import type { JobOptions } from '../runtime/jobs.js';
import type { SavedClass, SavedModel } from '../vocabulary/saved-model.js';

/**
 * An immutable result of training. It answers for one input by `Verb`, which is the field's word
 * for that: `predict`, `encode`, `quantize`, `infer` or `project`.
 */
export type Model<Verb extends string> = SavedModel &
  Record<Verb, (input: never, options?: JobOptions) => Promise<unknown>>;

/** `Maker` takes the data, if any, and then the options. It is `train` where there are data. */
export type ModelClass<M, Maker extends string> = SavedClass<M> &
  Record<Maker, (...dataAndOptions: never[]) => Promise<M>> & {
    load(source: ModelSource): Promise<M>;
  };

/** An entry in the table of models. */
export interface ModelType {
  Class: ModelClass<SavedModel, never>;
  /** The names of the methods that make a model and that apply it. */
  train: string;
  predict: string;
  /** What `info` tells of a file, beyond its kind. */
  describe?: (file: string) => Promise<object>;
}

/** Checks a class against the interface, and then forgets its type. */
export function defineModel<
  Maker extends 'train' | 'create',
  Verb extends string,
  M extends Model<NoInfer<Verb>>,
>(
  Class: ModelClass<M, NoInfer<Maker>>,
  verbs: { train: Maker; predict: Verb },
  facts?: (model: M) => object,
): ModelType {
  return { Class, ...verbs, describe: facts && (async (file) => facts(await Class.load(file))) };
}
