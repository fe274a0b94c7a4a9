// Reads what the public types say of each option.
import ts from 'typescript';

export interface Declared {
  /** Its doc comment, on one line. */
  meaning: string;
  required: boolean;
}

const ENTRY_POINTS = ['lib/index.ts', 'lib/opensearch.ts', 'lib/transformers.ts'];

/** The options of every exported type whose name ends in `Options`. */
export function readOptionTypes(): Map<string, Map<string, Declared>> {
  const program = ts.createProgram(ENTRY_POINTS, { module: ts.ModuleKind.Node16, types: [] });
  const checker = program.getTypeChecker();
  const declare = (option: ts.Symbol): [string, Declared] => {
    const comment = ts.displayPartsToString(option.getDocumentationComment(checker));
    const required = (option.flags & ts.SymbolFlags.Optional) === 0;
    return [option.name, { meaning: comment.replace(/(^|\n+)(- )?/g, ' ').trim(), required }];
  };
  return new Map(
    ENTRY_POINTS.flatMap((file) => {
      const module = checker.getSymbolAtLocation(program.getSourceFile(file) as ts.SourceFile);
      return checker.getExportsOfModule(module as ts.Symbol);
    })
      .filter(({ name }) => name.endsWith('Options'))
      .map((type) => [
        type.name,
        new Map(checker.getDeclaredTypeOfSymbol(type).getProperties().map(declare)),
      ]),
  );
}
