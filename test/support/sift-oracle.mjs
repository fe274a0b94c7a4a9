// SIFT the slow and obvious way, in floats and pixel by pixel, from Lowe's paper.
const reflect = (i, size) =>
  i < 0 ? reflect(-i, size) : i >= size ? reflect(2 * size - 2 - i, size) : i;

function plane(width, height, value) {
  const data = Float64Array.from({ length: width * height }, (_, i) =>
    value(i % width, Math.floor(i / width)),
  );
  return { width, height, at: (x, y) => data[reflect(y, height) * width + reflect(x, width)] };
}

function blur(image, sigma) {
  const radius = Math.ceil(4 * sigma);
  const taps = Array.from({ length: 2 * radius + 1 }, (_, i) =>
    Math.exp(-((i - radius) ** 2) / (2 * sigma ** 2)),
  );
  const total = taps.reduce((a, b) => a + b);
  const pass = (source, dx, dy) =>
    plane(
      image.width,
      image.height,
      (x, y) =>
        taps.reduce(
          (sum, tap, i) => sum + tap * source.at(x + (i - radius) * dx, y + (i - radius) * dy),
          0,
        ) / total,
    );
  return pass(pass(image, 1, 0), 0, 1);
}

const sigmaOf = (layer) => 1.6 * 2 ** (layer / 3);

/** Octaves of six layers, the first at twice the image's size. */
export function pyramid({ data, width, height }) {
  const pixel = (x, y) =>
    data[Math.min(height - 1, Math.max(0, y)) * width + Math.min(width - 1, Math.max(0, x))] / 255;
  const doubled = plane(2 * width, 2 * height, (x, y) => {
    const [u, v] = [x / 2 - 0.25, y / 2 - 0.25];
    const [i, j, s, t] = [Math.floor(u), Math.floor(v), u - Math.floor(u), v - Math.floor(v)];
    return (
      (1 - t) * ((1 - s) * pixel(i, j) + s * pixel(i + 1, j)) +
      t * ((1 - s) * pixel(i, j + 1) + s * pixel(i + 1, j + 1))
    );
  });
  const octaves = [];
  for (
    let base = blur(doubled, Math.sqrt(1.6 ** 2 - 1));
    Math.min(base.width, base.height) >= 12;
  ) {
    const layers = [base];
    for (let i = 1; i < 6; i++)
      layers.push(blur(layers[i - 1], Math.sqrt(sigmaOf(i) ** 2 - sigmaOf(i - 1) ** 2)));
    octaves.push(layers);
    base = plane(base.width >> 1, base.height >> 1, (x, y) => layers[3].at(2 * x, 2 * y));
  }
  return octaves;
}

/** Extrema that are clearly strong and clearly no edges, unrefined, in the image's pixels. */
export function clearExtrema(octaves) {
  const found = [];
  octaves.forEach((layers, octave) => {
    const dog = (layer, x, y) => layers[layer + 1].at(x, y) - layers[layer].at(x, y);
    for (let layer = 1; layer <= 3; layer++) {
      for (let y = 6; y < layers[0].height - 6; y++) {
        for (let x = 6; x < layers[0].width - 6; x++) {
          const value = dog(layer, x, y);
          if (Math.abs(value) < 0.02) continue;
          const around = Array.from({ length: 27 }, (_, i) =>
            dog(layer + Math.floor(i / 9) - 1, x + (i % 3) - 1, y + (Math.floor(i / 3) % 3) - 1),
          );
          if (around.some((other) => Math.sign(value) * (other - value) > 0)) continue;
          const [xx, yy] = [
            around[12] + around[14] - 2 * value,
            around[10] + around[16] - 2 * value,
          ];
          const xy = (around[9] + around[17] - around[11] - around[15]) / 4;
          const step = 2 ** (octave - 1);
          if ((xx + yy) ** 2 < 8 * (xx * yy - xy * xy))
            found.push({
              x: x * step - 0.25,
              y: y * step - 0.25,
              size: 2 * sigmaOf(layer) * step,
              step,
            });
        }
      }
    }
  });
  return found;
}

/** Calls `visit(dx, dy, length, direction)` for the pixels around a keypoint; offsets are in sigmas. */
function eachGradient(octaves, keypoint, reach, visit) {
  const level = Math.round(3 * Math.log2(keypoint.size / 1.6));
  const octave = Math.min(octaves.length - 1, Math.max(0, Math.floor((level - 1) / 3)));
  const image = octaves[octave][level - 3 * octave];
  const step = 2 ** (octave - 1);
  const [cx, cy, sigma] = [
    (keypoint.x + 0.25) / step,
    (keypoint.y + 0.25) / step,
    keypoint.size / 2 / step,
  ];
  for (
    let y = Math.max(1, Math.ceil(cy - reach * sigma));
    y <= Math.min(image.height - 2, cy + reach * sigma);
    y++
  ) {
    for (
      let x = Math.max(1, Math.ceil(cx - reach * sigma));
      x <= Math.min(image.width - 2, cx + reach * sigma);
      x++
    ) {
      const [gx, gy] = [
        image.at(x + 1, y) - image.at(x - 1, y),
        image.at(x, y + 1) - image.at(x, y - 1),
      ];
      visit((x - cx) / sigma, (y - cy) / sigma, Math.hypot(gx, gy), Math.atan2(gy, gx));
    }
  }
}

/** How strong the keypoint's own direction is around it, as a share of the strongest. */
export function orientationSupport(octaves, keypoint) {
  const votes = new Float64Array(72);
  eachGradient(octaves, keypoint, 4.5, (dx, dy, length, direction) => {
    const weight = length * Math.exp(-(dx * dx + dy * dy) / 4.5);
    votes.forEach(
      (_, i) =>
        (votes[i] +=
          weight *
          Math.exp(26 * (Math.cos(direction - (keypoint.angle + 5 * i) * (Math.PI / 180)) - 1))),
    );
  });
  return votes[0] / Math.max(...votes);
}

export function describe(octaves, keypoint) {
  const angle = (keypoint.angle * Math.PI) / 180;
  const bins = new Float64Array(128);
  const share = (gap) => Math.max(0, 1 - Math.abs(gap));
  eachGradient(octaves, keypoint, 10.7, (dx, dy, length, direction) => {
    const u = (dx * Math.cos(angle) + dy * Math.sin(angle)) / 3;
    const v = (dy * Math.cos(angle) - dx * Math.sin(angle)) / 3;
    const turn = ((angle - direction) / (Math.PI / 4) + 16) % 8;
    const weight = length * Math.exp(-(u * u + v * v) / 8);
    for (let bin = 0; bin < 128; bin++) {
      const direction = share(turn - (bin % 8)) + share(turn - 8 - (bin % 8));
      bins[bin] +=
        weight * share(v + 1.5 - (bin >> 5)) * share(u + 1.5 - ((bin >> 3) % 4)) * direction;
    }
  });
  const limit = 0.2 * Math.hypot(...bins);
  return bins.map((value) => Math.min(value, limit));
}

/** Dense SIFT: a function from a patch's corner to its descriptor. */
export function describeUpright({ data, width, height }, patch) {
  const bin = patch / 4;
  const image = blur(
    plane(width, height, (x, y) => data[y * width + x]),
    Math.max(bin / 6, 0.5),
  );
  const at = (x, y) =>
    image.at(Math.min(width - 1, Math.max(0, x)), Math.min(height - 1, Math.max(0, y)));
  const share = (gap) => Math.max(0, 1 - Math.abs(gap));
  return (left, top) => {
    const bins = Array.from({ length: 16 }, (_, cell) => {
      const [u, v] = [(cell % 4) - 1.5, (cell >> 2) - 1.5];
      const [cx, cy] = [left + (u + 2) * bin - 0.5, top + (v + 2) * bin - 0.5];
      const votes = Array(8).fill(0);
      let area = 0;
      for (let y = 0; y < height; y++) {
        for (let x = 0; x < width; x++) {
          const weight = share((x - cx) / bin) * share((y - cy) / bin);
          if (weight === 0) continue;
          const [gx, up] = [at(x + 1, y) - at(x - 1, y), at(x, y - 1) - at(x, y + 1)];
          const turn = (Math.atan2(up, gx) / (Math.PI / 4) + 8) % 8;
          votes.forEach(
            (_, i) =>
              (votes[i] += weight * Math.hypot(gx, up) * (share(turn - i) + share(turn - 8 - i))),
          );
          area += weight;
        }
      }
      return votes.map((vote) => (vote / area) * Math.exp(-(u * u + v * v) / 8));
    }).flat();
    const limit = 0.2 * Math.hypot(...bins);
    return bins.map((value) => Math.min(value, limit));
  };
}
