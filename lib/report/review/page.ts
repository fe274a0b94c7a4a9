// The page on which a person reviews duplicates.
import { hash } from 'node:crypto';
import type { DuplicateGroup } from '../../retrieval/duplicates/groups.js';
import type { JobOptions } from '../../runtime/jobs.js';
import { dataBlock, markup, page } from '../html.js';
import type { ReviewData } from './data.js';
import { makePreviews } from './previews.js';
import { reviewScript } from './script.js';
import { REVIEW_STYLE } from './style.js';

const TITLE = 'Duplicates';
const NEXT = markup`<code>visual-words trash decisions.json --to FOLDER</code>`;

const BODY = markup`<p id="next">Nothing has been deleted. Every group of copies counts unless you skip it. Save your decisions, then run ${NEXT}</p>
<noscript><p>This page needs JavaScript.</p></noscript>
<header><nav id="kinds" aria-label="Kinds of group"></nav><nav id="pages" aria-label="Pages"></nav>
<output id="total"></output><button id="save" class="primary">Save decisions</button>
<p id="saved" role="status" hidden>Now run ${NEXT} where the file was downloaded.</p></header>
<main id="groups"></main>
<aside id="keys" class="keys" aria-label="Keys"></aside>
<dialog id="comparison" aria-label="Comparison" tabindex="-1"><div id="pair"></div><aside id="comparison-keys" class="keys"></aside></dialog>`;

export async function reviewPage(
  groups: readonly DuplicateGroup[],
  settings: object,
  job: JobOptions = {},
): Promise<string> {
  if (groups.length === 0) return page(TITLE, markup`<p>No copies were found.</p>`, settings);
  const data: ReviewData = {
    groups,
    previews: await makePreviews(groups, job),
    fingerprint: hash('sha256', JSON.stringify(groups)),
  };
  return page(TITLE, [BODY, dataBlock('data', data)], settings, {
    style: REVIEW_STYLE,
    script: reviewScript(),
  });
}
