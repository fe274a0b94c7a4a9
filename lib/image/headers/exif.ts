// What a camera has recorded (CIPA DC-008).
import { TiffDirectory } from './tiff.js';

export interface CameraData {
  /** Its make and model. */
  camera?: string;
  /** The camera's local time, as 2024-05-31T18:02:09, with the fraction of a second if it has one. */
  taken?: string;
  /** Whether the place is recorded. */
  located: boolean;
  /** The pixels that the picture had when this was written. Many programs leave it when they resize. */
  pixels?: number;
}

const TAGS = {
  make: 0x010f,
  model: 0x0110,
  photo: 0x8769,
  place: 0x8825,
  taken: 0x9003,
  fraction: 0x9291,
  width: 0xa002,
  height: 0xa003,
  latitude: 0x0002,
  focalLength: 0x920a,
  sensorResolution: 0xa20e,
  resolutionUnit: 0xa210,
  focalLengthOnFilm: 0xa405,
};

/** In millimetres, by EXIF's numbers for them. */
const UNITS: Partial<Record<number, number>> = { 2: 25.4, 3: 10, 4: 1, 5: 0.001 };
const FILM_DIAGONAL = Math.hypot(36, 24);

function firstDirectory(exif: Buffer): TiffDirectory {
  return new TiffDirectory(exif.subarray(exif.toString('latin1', 0, 4) === 'Exif' ? 6 : 0));
}

/** The focal length in pixels, for a picture with this diagonal. It may have been resized, but not cropped. */
export function focalLengthIn(exif: Buffer, diagonal: number): number | undefined {
  const [photo] = firstDirectory(exif).below(TAGS.photo);
  if (!photo) return undefined;
  const onFilm = (photo.number(TAGS.focalLengthOnFilm) ?? 0) / FILM_DIAGONAL;
  const recorded = Math.hypot(photo.number(TAGS.width) ?? 0, photo.number(TAGS.height) ?? 0);
  const onSensor =
    ((photo.fraction(TAGS.focalLength) ?? 0) * (photo.fraction(TAGS.sensorResolution) ?? 0)) /
    (UNITS[photo.number(TAGS.resolutionUnit) ?? 2] ?? NaN) /
    (recorded || diagonal);
  // No lens lies outside these bounds, in diagonals.
  const share = [onFilm, onSensor].find((each) => each > 0.05 && each < 200);
  return share && share * diagonal;
}

export function cameraData(exif: Buffer): CameraData {
  const image = firstDirectory(exif);
  const [[photo], [place]] = [image.below(TAGS.photo), image.below(TAGS.place)];
  const [make, model] = [image.text(TAGS.make), image.text(TAGS.model)];
  // A camera whose clock is not set writes zeros or spaces. Some programs put the time one level up.
  const written = [photo?.text(TAGS.taken), image.text(TAGS.taken)].join(' ');
  const time = /([1-9]\d{3})\D(\d\d)\D(\d\d)\D(\d\d:\d\d:\d\d)/.exec(written);
  const fraction = /^\d*[1-9]/.exec(photo?.text(TAGS.fraction) ?? '')?.[0];
  return {
    camera: (model.startsWith(make) ? model : `${make} ${model}`).trim() || undefined,
    taken: time
      ? `${time.slice(1, 4).join('-')}T${time[4] ?? ''}${fraction ? `.${fraction}` : ''}`
      : undefined,
    located: place?.has(TAGS.latitude) === true,
    pixels: (photo?.number(TAGS.width) ?? 0) * (photo?.number(TAGS.height) ?? 0) || undefined,
  };
}

/** Whether two times cannot be of one shot. A copy may have lost the fraction of a second. */
export function areOtherShots(a: string | undefined, b: string | undefined): boolean {
  if (a === undefined || b === undefined) return false;
  return a.includes('.') && b.includes('.') ? a !== b : a.slice(0, 19) !== b.slice(0, 19);
}
