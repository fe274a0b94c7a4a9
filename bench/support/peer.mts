import { spawn } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { type Matrix, runtimeInfo } from 'visual-words';
import { scratch } from './data.mjs';

const PYTHON = fileURLToPath(new URL('../../out/peers/bin/python', import.meta.url));

const BLAS_KERNELS: Partial<Record<string, string>> = {
  AVX2: 'Haswell',
  AVX3: 'SkylakeX',
  AVX3_DL: 'SkylakeX',
};

/** A matrix in a file, as peers.py reads it. */
export interface SharedMatrix {
  file: string;
  dims: number;
  kind: string;
}

let files = 0;

export function share({ data, dims }: Matrix): SharedMatrix {
  const file = scratch(`matrix-${files++}`);
  writeFileSync(file, data);
  return { file, dims, kind: data instanceof Float32Array ? 'float32' : 'uint8' };
}

/** The Python process in which the peers run. It is idle whenever visual-words is being timed. */
export class Peer {
  readonly #process;
  readonly #answers: AsyncIterator<string, undefined>;

  constructor() {
    if (!existsSync(PYTHON)) throw new Error('the peers are missing; run: npm run bench:peers');
    const env = Object.fromEntries(
      Object.entries(process.env).filter(([name]) => !name.startsWith('OPENBLAS_')),
    );
    // faiss's OpenBLAS does not know recent CPUs, and would take kernels of a third the speed.
    env.OPENBLAS_CORETYPE = BLAS_KERNELS[runtimeInfo().simd];
    this.#process = spawn(PYTHON, ['-B', fileURLToPath(new URL('../peers.py', import.meta.url))], {
      env,
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    this.#answers = createInterface(this.#process.stdout)[Symbol.asyncIterator]();
  }

  async call<T = { seconds: number; quality?: number }>(
    call: string,
    args: object = {},
  ): Promise<T> {
    this.#process.stdin.write(`${JSON.stringify({ call, args })}\n`);
    const { value } = await this.#answers.next();
    if (value === undefined) throw new Error(`the peer failed in ${call}`);
    return JSON.parse(value) as T;
  }

  close(): void {
    this.#process.stdin.end();
  }
}
