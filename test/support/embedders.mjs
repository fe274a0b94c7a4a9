// Embedders for the tests: one in plain JavaScript, and a tiny model for Transformers.js.
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';

/** The mean colours of a grid, less their mean. It notes the size of every batch. */
export function gridEmbedder({ side = 4, name = `grid-${side}` } = {}) {
  const vectorOf = ({ data, width, height }) => {
    const sums = new Float64Array(3 * side ** 2);
    for (let y = 0, at = 0; y < height; y++)
      for (let x = 0; x < width; x++) {
        const cell = Math.floor((y * side) / height) * side + Math.floor((x * side) / width);
        for (let channel = 0; channel < 3; channel++) sums[3 * cell + channel] += data[at++];
      }
    const mean = sums.reduce((a, b) => a + b) / sums.length;
    return sums.map((sum) => sum - mean);
  };
  const batches = [];
  const embed = async (pictures) => {
    batches.push(pictures.length);
    return pictures.map(vectorOf);
  };
  return { name, dims: 3 * side ** 2, embed, batches, vectorOf };
}

export const embedded = ({ batches }) => batches.reduce((a, b) => a + b, 0);

// ONNX is a Protocol Buffers message, whose fields are given here by their numbers.
const varint = (value) => (value < 128 ? [value] : [128 + (value % 128), ...varint(value >>> 7)]);

function message(fields) {
  const pieces = Object.entries(fields).flatMap(([number, values]) =>
    [values].flat().map((value) => {
      if (typeof value === 'number') return Buffer.from([...varint(8 * number), ...varint(value)]);
      const bytes = typeof value === 'string' ? Buffer.from(value) : message(value);
      return Buffer.concat([
        Buffer.from([...varint(8 * number + 2), ...varint(bytes.length)]),
        bytes,
      ]);
    }),
  );
  return Buffer.concat(pieces);
}

const [FLOAT, INTEGERS] = [1, 7];

function tensor(name, shape) {
  const dims = shape.map((size) => (typeof size === 'string' ? { 2: size } : { 1: size }));
  return { 1: name, 2: { 1: { 1: FLOAT, ...(dims.length > 0 && { 2: { 1: dims } }) } } };
}

const node = (type, input, output, attributes = {}) => ({
  1: input,
  2: output,
  4: type,
  5: Object.entries(attributes).map(([name, values]) => ({ 1: name, 8: values, 20: INTEGERS })),
});

export const MODEL_SIDE = 32;

/** What follows the pooling, which leaves 3 × cells × cells. */
const HEADS = {
  vector: (output) => [node('Flatten', 'cells', output)],
  map: (output) => [node('Identity', 'cells', output)],
  // A token for each row of cells, whose values are that row's mean colour.
  tokens: (output) => [
    node('ReduceMean', 'cells', 'wide', { axes: [3] }),
    node('Squeeze', 'wide', 'rows', { axes: [3] }),
    node('Transpose', 'rows', output, { perm: [0, 2, 1] }),
  ],
};

/** Writes a model that gives the mean colours of a grid, from -1 to 1, as Transformers.js expects one. */
export function writeModel(folder, options = {}) {
  const { cells = 4, head = 'vector', output = 'pooler_output', type = 'vit' } = options;
  const { file = 'model.onnx', size = { width: MODEL_SIDE, height: MODEL_SIDE } } = options;
  const cell = [MODEL_SIDE / cells, MODEL_SIDE / cells];
  const graph = {
    1: [
      node('AveragePool', 'pixel_values', 'cells', { kernel_shape: cell, strides: cell }),
      ...HEADS[head](output),
    ],
    2: 'grid',
    11: tensor('pixel_values', ['batch', 3, 'height', 'width']),
    12: tensor(output, []),
  };
  const half = [0.5, 0.5, 0.5];
  const processor = { size, do_normalize: true, image_mean: half, image_std: half };
  mkdirSync(path.join(folder, 'onnx'), { recursive: true });
  writeFileSync(path.join(folder, 'onnx', file), message({ 1: 7, 7: graph, 8: { 2: 11 } }));
  writeFileSync(path.join(folder, 'config.json'), JSON.stringify({ model_type: type }));
  writeFileSync(path.join(folder, 'preprocessor_config.json'), JSON.stringify(processor));
  return folder;
}
