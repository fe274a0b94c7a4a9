// Saving and loading, for every model. This is the lowest layer that has one.
import type { LocalKindName } from '../features/features.js';
import { checkRevision, currentRevisions, LOCAL_KINDS } from '../features/kinds.js';
import { loadModel, type ModelSource, saveModel, type Stored } from '../formats/container.js';
import { invalid } from '../runtime/errors.js';

/** The static side of a model that has a file. */
export interface SavedClass<M> {
  /** What its files call it. */
  readonly KIND: string;
  /** Checks what `store` gave, which may have been forged since, and builds the model from it. */
  restore(stored: Stored): M | Promise<M>;
  /** The kinds of local features that a stored model was made from, if the class has any. */
  featureKinds?(stored: Stored): readonly LocalKindName[];
}

export abstract class SavedModel {
  /** @internal All that `restore` needs. A model that is part of another is stored by this too. */
  abstract store(): Stored | Promise<Stored>;

  /** Writes it atomically. Only a model file is ever overwritten. */
  async save(file: string | URL): Promise<void> {
    const Class = this.constructor as unknown as SavedClass<this>;
    await saveModel(file, Class.KIND, {
      ...(await this.store()),
      ...(Class.featureKinds && { revisions: currentRevisions() }),
    });
  }
}

/** Only the outermost model of a file checks revisions, since it knows what its parts are fed. */
export function loadSaved<M>(Class: SavedClass<M>, source: ModelSource): Promise<M> {
  return loadModel(source, Class.KIND, (stored, file) => {
    for (const kind of Class.featureKinds?.(stored) ?? [])
      checkRevision(kind, stored.revisions, file);
    return Class.restore(stored);
  });
}

/** Checks the list that is stored by a model whose settings do not tell its kinds of features. */
export function checkKinds(kinds: unknown): LocalKindName[] {
  const isKind = (name: unknown): name is LocalKindName =>
    typeof name === 'string' && Object.hasOwn(LOCAL_KINDS, name);
  if (Array.isArray(kinds) && kinds.every(isKind)) return kinds;
  throw invalid('kinds', 'a list of kinds of features', kinds);
}
