/** A map from each key to a list of values, in the order in which they were added. */
export class MultiMap<Key, Value> extends Map<Key, Value[]> {
  add(key: Key, value: Value): void {
    const values = this.get(key);
    if (values) values.push(value);
    else this.set(key, [value]);
  }

  all(key: Key): Value[] {
    return this.get(key) ?? [];
  }
}
