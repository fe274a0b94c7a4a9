/// <reference lib="dom" />
// Elements from code. A string only ever becomes text, never markup.

type Child = Node | string | false | undefined;
type Attributes = Record<string, string | number | boolean>;

export interface Dom {
  byId: (id: string) => HTMLElement;
  element: (tag: string, classes: string, ...children: Child[]) => HTMLElement;
  shape: (tag: string, attributes: Attributes, ...children: Child[]) => SVGElement;
  button: (
    label: string,
    action: () => void,
    state?: { disabled?: boolean; pressed?: boolean },
  ) => HTMLElement;
  /** Steps through `total` things, of which the `size` around `at` are shown. */
  pager: (at: number, size: number, total: number, go: (to: number) => void) => Node[];
}

export function createDom(): Dom {
  function fill<Made extends Element>(made: Made, attributes: Attributes, children: Child[]): Made {
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
    made.append(...children.filter((child) => child !== false && child !== undefined));
    return made;
  }

  const element: Dom['element'] = (tag, classes, ...children) =>
    fill(document.createElement(tag), { class: classes }, children);

  const button: Dom['button'] = (label, action, { disabled = false, pressed } = {}) => {
    const made = fill(
      document.createElement('button'),
      pressed === undefined ? {} : { 'aria-pressed': pressed },
      [label],
    );
    made.disabled = disabled;
    made.addEventListener('click', (event) => {
      event.stopPropagation();
      action();
    });
    return made;
  };

  return {
    element,
    button,
    byId(id) {
      const found = document.getElementById(id);
      if (!found) throw new Error(`the page lacks #${id}`);
      return found;
    },
    shape: (tag, attributes, ...children) =>
      fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children),
    pager(at, size, total, go) {
      if (total <= size) return [];
      const first = at - (at % size);
      const end = Math.min(total, first + size);
      const range = end > first + 1 ? `${first + 1}–${end}` : end;
      return [
        button(
          'Previous',
          () => {
            go(first - size);
          },
          { disabled: first === 0 },
        ),
        element('span', 'quiet', `${range} of ${total}`),
        button(
          'Next',
          () => {
            go(end);
          },
          { disabled: end === total },
        ),
      ];
    },
  };
}
