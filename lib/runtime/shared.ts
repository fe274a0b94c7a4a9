interface Entry<T> {
  value: Promise<T>;
  users: number;
}

export interface Lease<T> {
  value: T;
  /** To be called once. */
  giveBack(): void;
}

/** Costly things that are made once for all who use them at the same time. */
export class Shared<T> {
  readonly #entries = new Map<string, Entry<T>>();

  constructor(private readonly free: (value: T) => void) {}

  async lease(key: string, make: () => Promise<T>): Promise<Lease<T>> {
    const known = this.#entries.get(key);
    const entry = known ?? { value: make(), users: 0 };
    this.#entries.set(key, entry);
    entry.users++;
    let value: T;
    try {
      value = await entry.value;
    } catch (error) {
      // Each user gets a failure of its own, which may name its own file.
      if (known) return this.lease(key, make);
      this.#entries.delete(key);
      throw error;
    }
    const giveBack = (): void => {
      if (--entry.users > 0) return;
      this.#entries.delete(key);
      this.free(value);
    };
    return { value, giveBack };
  }
}
