// What the name of a file or a folder says about it.
import path from 'node:path';

const IMAGE =
  /\.(jpe?g|jpe|jf?if|jfi|pjpe?g|pjp|mpo|jps|a?png|webp|gif|tiff?|avifs?|hei[cf]s?|hif|jxl|bmp|dib|p[bgpn]m|arw|cr[23]|dng|nef|orf|raf|rw2)$/i;
const RAW =
  /\.(3fr|arw|cr[23w]|dcr|dng|erf|fff|gpr|iiq|kdc|mef|mos|mrw|nef|nrw|orf|pef|raf|raw|rw[2l]|sr[2fw]|x3f)$/i;

const UNREAD_FORMATS: [format: string, name: RegExp][] = [
  ['Photoshop', /\.ps[db]$/i],
  ['JPEG 2000', /\.(jp[2fmx]|j2[ck])$/i],
  ['JPEG XR', /\.(jxr|wdp|hdp)$/i],
  ['GIMP', /\.xcf$/i],
  ['OpenEXR', /\.exr$/i],
  ['Targa', /\.tga$/i],
  ['PCX', /\.pcx$/i],
  ['camera RAW', RAW],
];

/** Where systems, NAS boxes and Lightroom keep deleted files, snapshots and thumbnails. */
const BIN_OR_CACHE =
  /^(@eaDir|@__thumb|[@#]recycle|@sharebin|#snapshot|@Recently-Snapshot|\$RECYCLE\.BIN|System Volume Information|lost\+found|Network Trash Folder|__MACOSX|.+\.lrdata)$/i;

/** Those of Photos, iPhoto and Aperture, which make all but their originals themselves. */
const PHOTO_LIBRARY = /\.(photos|photo|migratedphoto|ap|migratedap)library$/i;
const ORIGINALS = /^(originals|masters)$/i;

export const isImageName = (name: string): boolean => IMAGE.test(name);

export const isRawName = (name: string): boolean => RAW.test(name);

/** The format of a picture that no decoder reads. */
export function unreadFormatOf(name: string): string | undefined {
  return isImageName(name) ? undefined : UNREAD_FORMATS.find(([, each]) => each.test(name))?.[0];
}

export const isDotFile = (name: string): boolean => name.startsWith('.');

/** Whether an entry of a folder is not among the things that the user has put there. */
export function isHidden(name: string, folder: string): boolean {
  return (
    isDotFile(name) ||
    BIN_OR_CACHE.test(name) ||
    (PHOTO_LIBRARY.test(path.basename(folder)) && !ORIGINALS.test(name))
  );
}
