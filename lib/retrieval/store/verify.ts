// Verifies a shortlist by its sketches, for every store.
import { VERIFY_SETTINGS } from '../../matching/verdict.js';
import { discard } from '../../runtime/addon.js';
import { runJob, URGENT } from '../../runtime/jobs.js';
import { checkOptions } from '../../runtime/options.js';
import { calls } from '../calls.js';
import type { Candidate, ImageRecord, ShortlistQuery } from './store.js';

/** A candidate, with its sketch if it is to be verified, and its layout if the query has a view. */
export interface Sketched extends Candidate {
  sketch?: Uint8Array;
  layout?: Uint8Array;
}

const NONE = new Uint8Array();

export function needsVerdict(
  { verified, judged }: ShortlistQuery,
  id: string,
  rank: number,
): boolean {
  return rank < verified && judged?.has(id) !== true;
}

/** Gives verdicts in place of the sketches, which it uses up. */
export async function verify(query: ShortlistQuery, shortlist: Sketched[]): Promise<Candidate[]> {
  const candidates = shortlist.flatMap(({ sketch }) => sketch ?? []);
  if (candidates.length === 0) return shortlist;
  const layouts = shortlist.flatMap(({ sketch, layout }) => (sketch ? (layout ?? NONE) : []));
  const { verification, sketch, view = NONE } = query;
  const verifying = runJob(
    () => calls().verifySketches({ ...verification, query: sketch, view, candidates, layouts }),
    URGENT,
  );
  discard(candidates);
  const results = await verifying;
  let next = 0;
  return shortlist.map(({ sketch, ...rest }) => ({
    ...rest,
    layout: undefined,
    ...(sketch && results[next++]),
  }));
}

/** Whether two stored images verify, by the default settings. */
export async function showSameThing(a: ImageRecord, b: ImageRecord): Promise<boolean> {
  const pair = {
    query: a.sketch,
    candidates: [b.sketch],
    view: NONE,
    layouts: [NONE],
    mirrored: false,
  };
  const [result] = await runJob(() =>
    calls().verifySketches({ ...checkOptions(VERIFY_SETTINGS), ...pair }),
  );
  return result?.verdict?.verified === true;
}
