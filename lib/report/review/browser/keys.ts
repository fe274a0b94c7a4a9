// The keyboard. One table gives both what a key does and how it is explained.
import type { Dom } from './dom.js';

/** What some keys are for, and the action of each by its `KeyboardEvent.key`. */
export type Binding = [purpose: string, actions: Record<string, () => void>];

/** Explains the keys in `legend`, and obeys them while `isActive`. */
export function listenToKeys(
  { element }: Dom,
  legend: HTMLElement,
  bindings: Binding[],
  isActive: () => boolean,
): void {
  const signs: Record<string, string> = {
    ArrowUp: '↑',
    ArrowDown: '↓',
    ArrowLeft: '←',
    ArrowRight: '→',
    PageUp: 'PgUp',
    PageDown: 'PgDn',
    Escape: 'Esc',
    ' ': 'Space',
  };
  for (const [purpose, actions] of bindings) {
    const keys = Object.keys(actions).map((key) => element('kbd', '', signs[key] ?? key));
    legend.append(element('span', '', ...keys, purpose));
  }

  const actions = new Map(bindings.flatMap(([, each]) => Object.entries(each)));
  addEventListener('keydown', (event) => {
    const { key, target, ctrlKey, metaKey, altKey, defaultPrevented } = event;
    const action = actions.get(key.length === 1 ? key.toUpperCase() : key);
    const pressesButton = key === ' ' && target instanceof HTMLButtonElement;
    if (!action || !isActive() || defaultPrevented || ctrlKey || metaKey || altKey || pressesButton)
      return;
    event.preventDefault();
    // A letter that is held down would decide back and forth, or save many files.
    if (!event.repeat || key.length > 1) action();
  });
}
