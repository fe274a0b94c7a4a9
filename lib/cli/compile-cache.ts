// Imported first, so that Node keeps the compiled form of all that follows. Node 20 cannot.
import nodeModule from 'node:module';

type Enable = () => { directory?: string };
const { directory } = (nodeModule as { enableCompileCache?: Enable }).enableCompileCache?.() ?? {};
// Workers do not inherit it otherwise.
if (directory !== undefined) process.env.NODE_COMPILE_CACHE ??= directory;
