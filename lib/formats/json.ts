/** Settings may be `Infinity`, which JSON would turn into null. It reads 1e999 as that, though. */
export function stringifySettings(settings: unknown): string {
  const marker = `\u0000${Math.random()}`;
  const text = JSON.stringify(settings, (_, value: unknown) =>
    value === Infinity ? marker : value,
  );
  return text.replaceAll(JSON.stringify(marker), '1e999');
}
