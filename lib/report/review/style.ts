/** What the review page adds to the style of all pages. */
export const REVIEW_STYLE = `
:root { --paper: #fff; --panel: #f3f4f6; --accent: #1d5fd6; --keep: #0b7a3b; --move: #b4381c; --quiet: #5b6270 }
@media (prefers-color-scheme: dark) {
  :root { --paper: #15171b; --panel: #20232a; --accent: #7fb0ff; --keep: #52d68a; --move: #ff9578; --quiet: #a3aab8 }
}
html { background: var(--paper); scroll-padding: 4.5rem 0 }
body { max-width: 1400px; margin: 1.2rem auto 6rem }
h1 { margin: 0 } h2 { margin: 0; font-size: 1rem }
#next { margin: .3rem 0; color: var(--quiet) }
code { padding: .1rem .4rem; border-radius: 4px; background: var(--panel); color: CanvasText; user-select: all }
button { padding: .25rem .7rem; border: 1px solid var(--line); border-radius: 6px; background: var(--paper); color: inherit; font: inherit; font-size: .87rem; cursor: pointer }
button:hover:enabled { border-color: var(--accent) } button:disabled { opacity: .4; cursor: default }
button[aria-pressed=true] { border-color: var(--accent); color: var(--accent); font-weight: 600 }
button.primary { padding: .4rem 1rem; background: var(--accent); color: var(--paper); font-weight: 600 }
header, nav, .row { display: flex; flex-wrap: wrap; align-items: center; gap: .4rem }
header { position: sticky; top: 0; z-index: 1; gap: .5rem 1.2rem; padding: .6rem 0; border-bottom: 1px solid var(--line); background: var(--paper) }
#saved { flex-basis: 100%; margin: 0; text-align: right }
#total { margin-left: auto; font-weight: 600 }
nav, #total { font-variant-numeric: tabular-nums }
.quiet { color: var(--quiet) } .grow { flex: 1 }
section { padding: .9rem .8rem; border-bottom: 1px solid var(--line); border-left: 3px solid transparent }
section.current { border-left-color: var(--accent) }
section > .row { gap: .4rem .8rem }
section .grid { grid-template-columns: repeat(auto-fill, minmax(270px, 1fr)); gap: .8rem; margin: .7rem 0 0 }
section > nav { margin-top: .7rem }
section.skipped svg { opacity: .35 }
figure { display: flex; flex-direction: column; gap: .4rem; border-color: transparent; border-radius: 8px; background: var(--panel); outline: none }
figure.keep { border-color: var(--keep) }
figure.current { outline: 3px solid var(--accent); outline-offset: 1px }
figure svg { aspect-ratio: 3 / 2; cursor: zoom-in }
figcaption { flex: 1; margin: 0 }
svg text { fill: var(--quiet); text-anchor: middle }
polygon { stroke: #ff2bd1; stroke-width: 2 }
.why { color: var(--keep); font-size: .87rem }
.name { font-weight: 600 }
.fate { float: right; margin-left: .6rem; font-weight: 600; color: var(--quiet) }
.fate.keep { color: var(--keep) } .fate.move { color: var(--move) } .fate.spared { color: var(--accent) }
.keys { display: flex; flex-wrap: wrap; justify-content: center; gap: .3rem 1.1rem; padding: .55rem 1rem; border-top: 1px solid var(--line); background: var(--panel); font-size: .82rem }
#keys { position: fixed; inset: auto 0 0 }
kbd { margin-right: .25rem; padding: 0 .35rem; border: 1px solid var(--line); border-radius: 4px; background: var(--paper); font: inherit; font-weight: 600 }
html:has(dialog[open]) { overflow: hidden }
dialog[open] { display: flex; flex-direction: column; width: 100%; max-width: none; height: 100%; max-height: none; padding: 0; border: 0; background: var(--paper); outline: none }
#pair { display: grid; flex: 1; grid-template-rows: auto minmax(0, 1fr) auto; gap: .6rem; min-height: 0; padding: .7rem 1rem }
#pair svg { width: 100%; height: 100%; cursor: pointer }
.sides { display: grid; grid-template-columns: 1fr 1fr; gap: .8rem }
.sides figure { cursor: pointer } .sides figure:not(.current) { opacity: .65 }
`;
