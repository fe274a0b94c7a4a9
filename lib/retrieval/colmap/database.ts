// COLMAP's database: https://colmap.github.io/database.html
import path from 'node:path';
import { DESCRIPTOR_DIMS, type Features, KEYPOINT_DIMS } from '../../features/features.js';
import { isTaken, notOverwritten } from '../../formats/files.js';
import type { Size } from '../../image/geometry.js';
import { VisualWordsError } from '../../runtime/errors.js';
import { bytesOf } from '../../runtime/matrix.js';
import { Database, explain } from '../store/sqlite/database.js';

/** The tables of COLMAP 4.2.1 that have rows here. It adds the others when it opens the file. */
const SCHEMA = `
PRAGMA user_version = 4020100;
CREATE TABLE cameras (camera_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, model INTEGER NOT NULL,
  width INTEGER NOT NULL, height INTEGER NOT NULL, params BLOB, prior_focal_length INTEGER NOT NULL);
CREATE TABLE rigs (rig_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,
  ref_sensor_id INTEGER NOT NULL, ref_sensor_type INTEGER NOT NULL);
CREATE TABLE frames (frame_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,
  rig_id INTEGER NOT NULL REFERENCES rigs ON DELETE CASCADE);
CREATE TABLE frame_data (frame_id INTEGER NOT NULL REFERENCES frames ON DELETE CASCADE,
  data_id INTEGER NOT NULL, sensor_id INTEGER NOT NULL, sensor_type INTEGER NOT NULL);
CREATE TABLE images (image_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, name TEXT NOT NULL UNIQUE,
  camera_id INTEGER NOT NULL REFERENCES cameras);
CREATE TABLE keypoints (image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images ON DELETE CASCADE,
  rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB);
CREATE TABLE descriptors (image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images ON DELETE CASCADE,
  type INTEGER NOT NULL, rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB);
CREATE TABLE matches (pair_id INTEGER PRIMARY KEY NOT NULL,
  rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB);
CREATE TABLE two_view_geometries (pair_id INTEGER PRIMARY KEY NOT NULL,
  rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB, config INTEGER NOT NULL,
  F BLOB, E BLOB, H BLOB, qvec BLOB, tvec BLOB, camera1 BLOB, camera2 BLOB)`;

const SIMPLE_RADIAL = 2;
const CAMERA_SENSOR = 0;
const SIFT_DESCRIPTOR = 0;
const PAIR_ID_BASE = 2 ** 31 - 1;
/** x, y, scale and angle. */
const KEYPOINT_COLUMNS = 4;
/** COLMAP's first pixel has its centre at (0.5, 0.5). */
const PIXEL_CENTRE = 0.5;
const DEGREE = Math.PI / 180;

const CONFIGURATIONS = { unverified: 1, calibrated: 2, uncalibrated: 3, planarOrPanoramic: 6 };

/** What is kept of a pair of images. Matrices are by rows, and in COLMAP's pixels. */
export interface PairRecord {
  matches: Uint32Array;
  inliers: Uint32Array;
  configuration: keyof typeof CONFIGURATIONS;
  fundamental?: readonly number[] | null;
  essential?: readonly number[] | null;
  homography?: readonly number[] | null;
}

const doubles = (values?: readonly number[] | null): Uint8Array | null =>
  values ? bytesOf(Float64Array.from(values)) : null;

function hasColmapTables(file: string): boolean {
  let database: Database | undefined;
  try {
    database = new Database(path.resolve(file), true, true);
    const sql =
      "SELECT count(*) FROM sqlite_master WHERE name IN ('keypoints', 'two_view_geometries')";
    return database.number(sql) === 2;
  } catch {
    return false;
  } finally {
    database?.close();
  }
}

export async function checkColmapTarget(file: string): Promise<void> {
  // SQLite would apply that log to the new file.
  if (await isTaken(`${file}-wal`)) {
    const reason = 'it has a log (-wal) beside it, so a program has it open or did not close it';
    throw new VisualWordsError('BUSY', reason, { file });
  }
  if ((await isTaken(file)) && !hasColmapTables(file))
    throw notOverwritten(file, 'a COLMAP database');
}

/** Fills an empty draft, which is thrown away after a fault and so needs no journal. */
export class ColmapDatabase {
  readonly #file: string;
  readonly #database: Database;

  /** Faults are reported under the name `file`. */
  constructor(draft: string, file: string) {
    this.#file = file;
    this.#database = this.#guarded(() => new Database(draft, false));
  }

  #guarded<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      const { code, reason } = explain(error, this.#file);
      throw new VisualWordsError(code, reason.replace('index', 'database'), { file: this.#file });
    }
  }

  #insert(table: string, ...values: (number | string | Uint8Array | null)[]): number {
    const sql = `INSERT INTO ${table} VALUES (${values.map(() => '?').join()})`;
    return this.#guarded(() => this.#database.insert(sql, ...values));
  }

  create(): void {
    this.#guarded(() => {
      this.#database.exec(`PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; ${SCHEMA}`);
    });
  }

  /** Each camera is a rig by itself, with the same id. */
  addCamera({ width, height }: Size, focalLength: number, isKnown: boolean): number {
    const parameters = doubles([focalLength, width / 2, height / 2, 0]);
    const id = this.#insert(
      'cameras',
      null,
      SIMPLE_RADIAL,
      width,
      height,
      parameters,
      Number(isKnown),
    );
    return this.#insert('rigs', id, id, CAMERA_SENSOR);
  }

  /** Each image is a frame by itself, with the same id. */
  addImage(name: string, camera: number, { count, keypoints, descriptors }: Features): number {
    const id = this.#insert('images', null, name, camera);
    this.#insert('frames', id, camera);
    this.#insert('frame_data', id, id, camera, CAMERA_SENSOR);
    const rows = new Float32Array(count * KEYPOINT_COLUMNS);
    for (let i = 0; i < count; i++) {
      const [x = 0, y = 0, size = 0, angle = 0] = keypoints.subarray(i * KEYPOINT_DIMS);
      rows.set(
        [x + PIXEL_CENTRE, y + PIXEL_CENTRE, size / 2, angle * DEGREE],
        i * KEYPOINT_COLUMNS,
      );
    }
    this.#insert('keypoints', id, count, KEYPOINT_COLUMNS, bytesOf(rows));
    this.#insert('descriptors', id, SIFT_DESCRIPTOR, count, DESCRIPTOR_DIMS, descriptors);
    return id;
  }

  /** Positions stay in COLMAP's pixels, so that what is fitted to them is in those too. */
  features(id: number): Pick<Features, 'keypoints' | 'descriptors'> {
    const read = (table: string): Uint8Array =>
      this.#guarded(() => {
        const sql = `SELECT data FROM ${table} WHERE image_id = ?`;
        return (
          this.#database.run<{ data: Uint8Array | null }>(sql, id)[0]?.data ?? new Uint8Array()
        );
      });
    const rows = new Float32Array(new Uint8Array(read('keypoints')).buffer);
    const keypoints = new Float32Array((rows.length / KEYPOINT_COLUMNS) * KEYPOINT_DIMS);
    for (let from = 0, to = 0; from < rows.length; from += KEYPOINT_COLUMNS, to += KEYPOINT_DIMS) {
      keypoints[to] = rows[from] ?? 0;
      keypoints[to + 1] = rows[from + 1] ?? 0;
      keypoints[to + 2] = 2 * (rows[from + 2] ?? 0);
      keypoints[to + 3] = ((rows[from + 3] ?? 0) / DEGREE) % 360;
    }
    return { keypoints, descriptors: read('descriptors') };
  }

  /** `first` is the lower id. */
  addPair(first: number, second: number, pair: PairRecord): void {
    const id = PAIR_ID_BASE * first + second;
    const table = (indices: Uint32Array): [number, number, Uint8Array] => [
      indices.length / 2,
      2,
      bytesOf(indices),
    ];
    this.#insert('matches', id, ...table(pair.matches));
    this.#insert(
      'two_view_geometries (pair_id, rows, cols, data, config, F, E, H)',
      id,
      ...table(pair.inliers),
      CONFIGURATIONS[pair.configuration],
      ...[pair.fundamental, pair.essential, pair.homography].map(doubles),
    );
  }

  close(): void {
    this.#database.close();
  }
}
