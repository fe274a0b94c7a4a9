// Which folder may use which, in lib/ and in native/. A folder may also use what those may.
const USES = {
  runtime: [],
  simd: ['runtime'],
  algebra: ['simd'],
  formats: ['runtime'],
  image: ['formats', 'algebra'],
  features: ['image'],
  vocabulary: ['features'],
  matching: ['vocabulary'],
  retrieval: ['matching'],
  encoding: ['vocabulary'],
  topics: ['vocabulary'],
  subspace: ['vocabulary'],
  learning: ['encoding', 'topics', 'subspace'],
  classification: ['learning'],
  bindings: ['retrieval', 'classification'],
  report: ['retrieval', 'classification'],
  cli: ['report'],
};

const TREE = '(?:^|/)(?:lib|native)/';
const reach = (folder) => [folder, ...USES[folder].flatMap(reach)];
const anyOf = (folders) => `${TREE}(?:${[...new Set(folders)].join('|')})/`;

module.exports = {
  forbidden: [
    ...Object.keys(USES).map((folder) => ({
      name: `layer-of-${folder}`,
      from: { path: anyOf([folder]) },
      to: { path: TREE, pathNot: anyOf(reach(folder)) },
    })),
    {
      name: 'folder-without-layer',
      from: { path: `${TREE}[^/]+/`, pathNot: anyOf(Object.keys(USES)) },
      to: {},
    },
    {
      name: 'store-below-its-users',
      from: { path: `${TREE}retrieval/store/` },
      to: { path: `${TREE}retrieval/`, pathNot: `${TREE}retrieval/(?:store/|calls\\.ts)` },
    },
    { name: 'cycle', from: {}, to: { circular: true } },
  ].map((rule) => ({ ...rule, severity: 'error' })),
  options: { tsPreCompilationDeps: true, exclude: 'node_modules' },
};
