// COLMAP reads a file's pixels as they are stored, whatever its EXIF orientation says.
import { type Features, KEYPOINT_DIMS } from '../../features/features.js';

/** The features' places before the image was turned upright. `orientation` is EXIF's, from 1 to 8. */
export function inStoredFrame(features: Features, orientation = 1): Features {
  const { width, height } = features;
  const flipsX = [2, 3, 6, 7].includes(orientation);
  const flipsY = [3, 4, 7, 8].includes(orientation);
  const swaps = orientation >= 5 && orientation <= 8;
  const keypoints = features.keypoints.slice();
  for (let at = 0; at < keypoints.length; at += KEYPOINT_DIMS) {
    let [x = 0, y = 0, , angle = 0] = keypoints.subarray(at);
    if (flipsX) [x, angle] = [width - 1 - x, 180 - angle];
    if (flipsY) [y, angle] = [height - 1 - y, -angle];
    if (swaps) [x, y, angle] = [y, x, 90 - angle];
    keypoints.set([x, y], at);
    keypoints[at + 3] = (angle + 360) % 360;
  }
  return { ...features, keypoints, ...(swaps && { width: height, height: width }) };
}
