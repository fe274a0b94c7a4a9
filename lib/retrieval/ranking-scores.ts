// The usual measures of how well a search ranks.

export interface RankingScores {
  /** Over the queries that have answers, as are the next two. */
  meanAveragePrecision: number;
  /** The N-S score: the mean number of answers among the first four hits. */
  ns: number;
  /** The share of queries whose first hit is an answer. */
  top1: number;
  queries: number;
  /** Queries with no answer in the index. */
  unanswerable: number;
  /** Those of them that got a verified hit. */
  falseAccepts: number;
}

/** One query and what it found. */
export interface Outcome {
  /** Its own id, if it is in the index. */
  id: string | undefined;
  /** The indexed images of its group, which may include itself. */
  answers: ReadonlySet<string>;
  hits: readonly { id: string; verified: boolean }[];
}

/** The mean of the precision at each answer; those that were not found count as 0. */
function averagePrecision(correct: readonly boolean[], answers: number): number {
  let found = 0;
  return (
    correct.reduce((sum, isAnswer, rank) => (isAnswer ? sum + ++found / (rank + 1) : sum), 0) /
    answers
  );
}

/** Adds up outcomes, which need not be kept. */
export class RankingTally {
  #queries = 0;
  #inGroups = 0;
  #answerable = 0;
  #precision = 0;
  #ns = 0;
  #top1 = 0;
  #falseAccepts = 0;

  /** Returns whether the query has an answer other than itself. */
  add({ id, answers, hits }: Outcome): boolean {
    const others = hits.filter((hit) => hit.id !== id);
    const otherAnswers = answers.size - Number(id !== undefined && answers.has(id));
    this.#queries++;
    this.#inGroups += Number(answers.size > 0);
    this.#ns += hits.slice(0, 4).filter((hit) => answers.has(hit.id)).length;
    if (otherAnswers === 0) {
      this.#falseAccepts += Number(others.some(({ verified }) => verified));
      return false;
    }
    const correct = others.map((hit) => answers.has(hit.id));
    this.#answerable++;
    this.#precision += averagePrecision(correct, otherAnswers);
    this.#top1 += Number(correct[0] === true);
    return true;
  }

  get scores(): RankingScores {
    return {
      meanAveragePrecision: this.#precision / (this.#answerable || 1),
      ns: this.#ns / (this.#inGroups || 1),
      top1: this.#top1 / (this.#answerable || 1),
      queries: this.#queries,
      unanswerable: this.#queries - this.#answerable,
      falseAccepts: this.#falseAccepts,
    };
  }
}
