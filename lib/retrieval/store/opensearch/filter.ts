// Conditions as queries. `tags` decide every equality. `ordered` decides a range, except for long
// strings, large arrays and the documents of format 1: those are decided here, by their metadata.
import { chunks } from '../../../runtime/streams.js';
import { type Condition, type Equality, isNegated, isRange, toFilter } from '../metadata.js';
import { lookupOf, type Span } from '../metadata-terms.js';
import type { Cluster, SearchHit } from './cluster.js';
import { fieldOf, HAS_ORDERED, type ImageDocument, keyOf, tagOf, toEntry } from './documents.js';

export const PAGE = 1000;

/** The default of index.max_terms_count. */
const MOST_TERMS = 65_536;

/** The parts of a bool query. */
export interface Clauses {
  filter: object[];
  must_not: object[];
}

const anyOf = (should: object[]): object =>
  should.length > 0 ? { bool: { should } } : { match_none: {} };

const inSpans = (spans: Span[]): object[] =>
  spans.map(([gte, lt]) => ({ range: { ordered: { gte, lt } } }));

export const IS_IMAGE = { exists: { field: 'id' } };
const IS_UNORDERED = { bool: { filter: IS_IMAGE, must_not: { term: { ordered: HAS_ORDERED } } } };

const tagLists = ({ field, values }: Equality): object[] =>
  [...chunks(values, MOST_TERMS)].map((some) => ({
    terms: { tags: some.map((value) => tagOf(field, value)) },
  }));

/** An image meets the condition, negation aside, only if one of these finds it. */
function alternatives(condition: Condition): object[] {
  if (!isRange(condition)) return tagLists(condition);
  const { sure, unsure } = lookupOf(condition);
  return [...inSpans([...sure, ...unsure]), IS_UNORDERED];
}

/** How much of the server's max_clause_count the conditions may take. */
export function clauseCount(where: readonly Condition[]): number {
  return where.reduce((sum, each) => sum + alternatives(each).length + Number(isRange(each)), 1);
}

/** They admit every image that meets the conditions, and with a range perhaps others. */
export function toClauses(where: readonly Condition[] = []): Clauses {
  const required = where
    .filter((each) => !isNegated(each))
    .map((each) => anyOf(alternatives(each)));
  return {
    filter: required.length > 0 ? required : [IS_IMAGE],
    must_not: where.filter(isNegated).flatMap(alternatives),
  };
}

/** The images that the clauses admit, in pages in the order of their ids. */
export async function* pagesOf(
  cluster: Cluster,
  bool: Clauses,
  start: string,
  fields: (keyof ImageDocument)[] = [],
): AsyncGenerator<SearchHit[], void, undefined> {
  for (let after = start; ;) {
    const { hits } = await cluster.search({
      query: { bool },
      sort: ['id'],
      search_after: [after],
      size: PAGE,
      docvalue_fields: ['id', 'entry', ...fields],
      seq_no_primary_term: true,
    });
    const page = hits.hits ?? [];
    const last = page.at(-1);
    if (last) yield page;
    if (last === undefined || page.length < PAGE) return;
    after = fieldOf(last, 'id');
  }
}

/** They admit just the images that meet the conditions, so that no others crowd those out. */
export async function toExactClauses(
  cluster: Cluster,
  where: readonly Condition[] = [],
): Promise<Clauses> {
  const { filter, must_not } = toClauses(where);
  const ranges = where.filter(isRange);
  if (ranges.length === 0) return { filter, must_not };
  const isSure = { bool: { filter: ranges.map((each) => anyOf(inSpans(lookupOf(each).sure))) } };
  const passes = toFilter(where);
  const [passed, failed]: [string[], string[]] = [[], []];
  for await (const page of pagesOf(cluster, { filter, must_not: [...must_not, isSure] }, '')) {
    for (const hit of page) {
      const { id, metadata } = toEntry(fieldOf(hit, 'entry'));
      (passes(metadata) ? passed : failed).push(keyOf(id));
    }
  }
  // The shorter list makes the smaller request.
  if (failed.length < passed.length)
    return { filter, must_not: [...must_not, { ids: { values: failed } }] };
  const equalities = toClauses(where.filter((each) => !isRange(each)));
  return { filter: [...equalities.filter, anyOf([isSure, { ids: { values: passed } }])], must_not };
}
