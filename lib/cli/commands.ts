/* eslint-disable @typescript-eslint/no-require-imports -- Loading every command takes longer than many of them do. */
import type { Command } from 'commander';
import { leastBusyThread } from '../retrieval/store/sqlite/threads.js';

interface CommandModule {
  addCommands(program: Command): void;
}

/** In the order of the help: some commands, and the module that adds them. */
const MODULES: [names: string[], load: () => unknown][] = [
  [['index', 'vocabulary', 'remove', 'rebase', 'backup'], (): unknown => require('./indexing.js')],
  [['search', 'match'], (): unknown => require('./searching.js')],
  [['identify'], (): unknown => require('./identifying.js')],
  [['locate'], (): unknown => require('./locating.js')],
  [['duplicates'], (): unknown => require('./duplicates.js')],
  [['trash', 'restore'], (): unknown => require('./trash.js')],
  [['train', 'classify'], (): unknown => require('./classifying.js')],
  [['evaluate'], (): unknown => require('./evaluating.js')],
  [['topics'], (): unknown => require('./topics.js')],
  [['compress', 'reconstruct'], (): unknown => require('./sensing.js')],
  [['info', 'export'], (): unknown => require('./exporting.js')],
];

/** An index's thread starts while these are still being loaded. */
const ON_AN_INDEX = ['index', 'search', 'identify', 'remove', 'rebase', 'backup'];

/** Adds the command of that name, or all of them if there is none. */
export function addCommands(program: Command, name = ''): void {
  if (ON_AN_INDEX.includes(name)) leastBusyThread();
  const named = MODULES.filter(([names]) => names.includes(name));
  for (const [, load] of named.length > 0 ? named : MODULES)
    (load() as CommandModule).addCommands(program);
}
