// Writes docs/options.md: defaults from the option schemas, meanings from the public types.
// With --check it fails if the page is stale. Either way it fails if types and schemas disagree.
import { readFileSync, writeFileSync } from 'node:fs';
import { inspect } from 'node:util';
import type { Setting } from '../../lib/runtime/options.js';
import { type Call, CALLS, SHARED } from './calls.mjs';
import { readOptionTypes } from './types.mjs';

const PAGE = 'docs/options.md';
const INTRODUCTION = `# Options

Every option of every call, with its default. An option without one does nothing unless it is given,
or its meaning says what happens. Where names follow a default, it holds for those methods or inputs;
a method that is not named refuses the option.

\`npm run docs:options\` writes this page from the option schemas and the public types.
`;

/** Parts of other option types, which no call takes by themselves. */
const PARTS = ['ClusteringOptions', 'QueryOptions'];

const types = readOptionTypes();
const all = [...SHARED, ...CALLS];

const namesOf = ({ schemas }: Call): string[] => [
  ...new Set(Object.values(schemas).flatMap((schema) => Object.keys(schema))),
];
const sharedNames = SHARED.flatMap(namesOf);
const code = (text: string): string => `\`${text}\``;

const asSentence = (help: string): string =>
  help && `${help.replace(/^[a-z]/, (letter) => letter.toUpperCase())}.`;

function checkTypes(): void {
  for (const [type, options] of types) {
    if (PARTS.includes(type)) continue;
    const known = [...sharedNames, ...all.filter((call) => call.type === type).flatMap(namesOf)];
    const missing = [...options.keys()].filter((name) => !known.includes(name));
    if (missing.length > 0)
      throw new Error(`no schema in calls.mts has ${missing.join(', ')} of ${type}`);
  }
}

function showDefault({ fallback, defaults }: Setting<unknown>): string {
  return defaults ?? (fallback === undefined ? '' : code(inspect(fallback)));
}

function rowOf({ type, schemas }: Call, name: string): string {
  const declared = types.get(type)?.get(name);
  if (declared === undefined) throw new Error(`${type} lacks the option ${name}`);
  const variantsByDefault = new Map<string, string[]>();
  const choices = new Set<string>();
  let help = '';
  for (const [variant, { [name]: setting }] of Object.entries(schemas)) {
    if (setting === undefined) continue;
    const shown = showDefault(setting);
    variantsByDefault.set(shown, [...(variantsByDefault.get(shown) ?? []), variant]);
    help ||= asSentence(setting.help);
    choices.add(setting.choices?.map((each) => code(inspect(each))).join(', ') ?? '');
  }
  const defaults = [...variantsByDefault].map(([shown, variants]) =>
    variants.length === Object.keys(schemas).length ? shown : `${shown} (${variants.join(', ')})`,
  );
  const fallback = declared.required ? 'required' : defaults.join('; ');
  // A type that joins those of many methods inherits comments that fit only one of them.
  const joined = Object.keys(schemas).length > 2;
  const meaning = joined ? help || declared.meaning : declared.meaning || help;
  if (meaning === '') throw new Error(`${name} of ${type} needs a doc comment`);
  // Choices are listed if all variants have the same, unless the meaning goes through them.
  const [listed = ''] = choices;
  const lists = choices.size === 1 && !listed.split(', ').every((each) => meaning.includes(each));
  return `| ${code(name)} | ${fallback} | ${meaning}${lists ? ` One of ${listed}.` : ''} |`;
}

function sectionOf(call: Call): string {
  const base = all.find(({ title }) => title === call.like);
  const earlier = SHARED.filter((each) => all.indexOf(each) < all.indexOf(call)).flatMap(namesOf);
  const inherited = base ? namesOf(base).map((name) => rowOf(base, name)) : [];
  const rows = namesOf(call)
    .filter((name) => !earlier.includes(name))
    .map((name) => rowOf(call, name))
    .filter((row) => !inherited.includes(row));
  const lacking = (base ? namesOf(base) : []).filter((name) => !namesOf(call).includes(name));
  if (lacking.length > 0) throw new Error(`${call.title} lacks ${lacking.join(', ')} of its base`);
  return [
    `## ${call.title}\n`,
    ...(base ? [`Those of ${base.title}, and these new or changed ones:\n`] : []),
    // Padding the cells would make the page several times as large.
    '<!-- prettier-ignore -->',
    '| option | default | meaning |',
    '| --- | --- | --- |',
    ...rows,
    '',
  ].join('\n');
}

checkTypes();
const page = [INTRODUCTION, ...all.map(sectionOf)].join('\n');
if (!process.argv.includes('--check')) writeFileSync(PAGE, page);
else if (readFileSync(PAGE, 'utf8').replaceAll('\r\n', '\n') !== page) {
  console.error(`${PAGE} is stale; run npm run docs:options`);
  process.exitCode = 1;
}
