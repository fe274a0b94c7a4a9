import { hash } from 'node:crypto';
import escapeHtml from 'escape-html';
import { checkReplaceable } from '../formats/files.js';

/** Text that is already HTML. */
export class Markup {
  constructor(readonly text: string) {}
}

export type Content = Markup | string | number | false | undefined | readonly Content[];

function render(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (typeof content === 'object') return content.map(render).join('');
  return content === false || content === undefined ? '' : escapeHtml(String(content));
}

/** A template in which every value is escaped, unless it came from this function too. */
export function markup(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(parts.reduce((text, part, i) => text + render(values[i - 1]) + part));
}

const STYLE = `
:root { color-scheme: light dark; --line: #8884; --good: #12a150; font: 15px/1.4 system-ui, sans-serif }
body { max-width: 1200px; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem } h2 { font-size: 1.15rem; margin-top: 2rem; overflow-wrap: anywhere }
.grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(250px, 1fr)); gap: 1rem; margin: 1rem 0 }
.grid.small { grid-template-columns: repeat(auto-fill, minmax(170px, 1fr)) }
figure { margin: 0; padding: .5rem; border: 2px solid var(--line); border-radius: 6px }
figure.good { border-color: var(--good) }
figure svg { display: block; width: 100%; aspect-ratio: 4 / 3 }
figcaption { margin-top: .4rem; font-size: .85rem; overflow-wrap: anywhere }
.note { opacity: .7 }
.wide { display: block; width: 100% }
polygon, line, polyline { fill: none; vector-effect: non-scaling-stroke }
polygon { stroke: #1fe074; stroke-width: 3 }
table { border-collapse: collapse; margin: 1rem 0; font-size: .9rem }
th, td { padding: .2rem .6rem; border-bottom: 1px solid var(--line); text-align: left; overflow-wrap: anywhere }
footer { margin: 2rem 0; overflow-wrap: anywhere; font-size: .85rem; opacity: .7 }
`;

export function describeSettings(settings: object): string {
  const given = Object.entries(settings).filter(
    ([, value]) =>
      value !== undefined && typeof value !== 'function' && !(value instanceof AbortSignal),
  );
  return given
    .map(
      ([name, value]) =>
        `${name} ${typeof value === 'object' ? JSON.stringify(value) : String(value)}`,
    )
    .join(', ');
}

export function table(head: readonly Content[], rows: readonly (readonly Content[])[]): Markup {
  return markup`<table><tr>${head.map((cell) => markup`<th>${cell}</th>`)}</tr>${rows.map(
    (row) => markup`<tr>${row.map((cell) => markup`<td>${cell}</td>`)}</tr>`,
  )}</table>`;
}

/** How a page names its maker. Those of release 0.1.0 do not, and are known by their style sheet. */
const OWN_PAGE =
  /^<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n(<meta name="generator" content="visual-words">|(<meta .*\n){2}<title>.*\n<style>\n:root \{ color-scheme: light dark; --line: #8884; --good: #12a150;)/;

/** Refuses a path that holds anything but a page from `page`. */
export function checkPageTarget(file: string): Promise<void> {
  return checkReplaceable(file, 'a page that visual-words wrote', OWN_PAGE);
}

/** A value for a page's script to parse. Without a `<`, no text in it can end the element. */
export function dataBlock(id: string, value: unknown): Markup {
  const json = JSON.stringify(value).replaceAll('<', '\\u003c');
  return markup`<script type="application/json" id="${id}">${new Markup(json)}</script>`;
}

/** The package's own code, which goes into the page unescaped. */
interface Extras {
  style?: string;
  script?: string;
}

/** A whole page, which loads nothing, and runs nothing but its `script`. */
export function page(title: string, body: Content, settings: object, extras: Extras = {}): string {
  // A browser hashes the script after it has made all line ends alike.
  const script = extras.script?.replaceAll('\r\n', '\n');
  const allowed = script && markup`; script-src 'sha256-${hash('sha256', script, 'base64')}'`;
  return markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="visual-words">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'${allowed}">
<title>${title}</title>
<style>${new Markup(STYLE + (extras.style ?? ''))}</style>
<h1>${title}</h1>
${body}
<footer>Settings: ${describeSettings(settings)}</footer>${script && markup`<script>${new Markup(script)}</script>`}
</html>
`.text;
}
