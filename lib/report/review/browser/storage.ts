// What outlives a reload.

export interface Stored<Value> {
  read: () => Value | undefined;
  write: (value: Value) => void;
}

/** Where the browser will not keep a value, it asks before the page is left. */
export function createStorage<Value>(key: string): Stored<Value> {
  let isUnkept = false;
  addEventListener('beforeunload', (event) => {
    if (isUnkept) event.preventDefault();
  });
  return {
    read() {
      try {
        return (JSON.parse(localStorage.getItem(key) ?? 'null') as Value | null) ?? undefined;
      } catch {
        return undefined;
      }
    },
    write(value) {
      try {
        localStorage.setItem(key, JSON.stringify(value));
        isUnkept = false;
      } catch {
        isUnkept = true;
      }
    },
  };
}
