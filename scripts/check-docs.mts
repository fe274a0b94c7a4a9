// Type-checks the TypeScript samples in the README and the docs, each as a module of its own.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';

const folder = 'out/samples';
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder, { recursive: true });
for (const page of [
  'README.md',
  ...readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
]) {
  for (const [i, [, code = '']] of [
    ...readFileSync(page, 'utf8').matchAll(/^```ts\n(.*?)^```/gms),
  ].entries()) {
    writeFileSync(path.join(folder, `${path.parse(page).name}-${i + 1}.mts`), code);
  }
}
const config = {
  extends: '../../tsconfig.tools.json',
  compilerOptions: { rootDir: '../..' },
  include: ['.'],
};
writeFileSync(path.join(folder, 'tsconfig.json'), JSON.stringify(config));
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '--project', folder], {
  stdio: 'inherit',
});
