// Views are functions from state to a tree of `h` calls. Drawing changes only what differs from the last tree, so focus,
// scrolling and typed text survive. A string always becomes a text node: nothing here can make markup of one.

/**
 * @typedef {Record<string, any>} Props Attributes; also `on...` handlers, `style` as an object, `key`, whose change
 *   replaces the element, and `mounted`, which gets the element once it is in the page.
 * @typedef {{tag: string, props: Props, children: (Tree | string)[]}} Tree
 * @typedef {Tree | string | number | false | null | undefined} Child
 * @typedef {Child | Child[]} View
 */

const svgTags = new Set(["svg", "g", "path", "circle", "rect", "text", "foreignObject"]);

/** @type {WeakMap<Node, Tree>} */
const drawn = new WeakMap();

/**
 * @param {string} selector A tag and its classes, such as "td.number".
 * @param {Props} [props]
 * @param {View[]} children An absent one keeps its place, so that its siblings stay as they are when it appears.
 * @returns {Tree}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return {
    tag,
    props: { ...props, class: [...classes, props.class].filter(Boolean).join(" ") || null },
    children: children
      .flat()
      .map((child) => (child === 0 ? "0" : typeof child === "number" ? `${child}` : child || "")),
  };
}

/** @param {HTMLElement | SVGElement} element @param {Props} before @param {Props} after */
function updateProps(element, before, after) {
  for (const name of Object.keys({ ...before, ...after })) {
    const value = after[name];
    if (value === before[name] || name === "key" || name === "mounted") continue;
    if (name.startsWith("on")) {
      Reflect.set(element, name, value ?? null);
    } else if (name === "style") {
      for (const key of Object.keys({ ...before.style, ...value })) element.style.setProperty(key, value?.[key] ?? "");
    } else if (value === undefined || value === null || (value === false && !name.startsWith("aria-"))) {
      element.removeAttribute(name);
    } else {
      element.setAttribute(name, value);
    }
  }
}

/** @param {Tree | string} tree */
function create(tree) {
  if (typeof tree === "string") return document.createTextNode("");
  const element = svgTags.has(tree.tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tree.tag)
    : document.createElement(tree.tag);
  if (tree.props.mounted) queueMicrotask(() => tree.props.mounted(element));
  return element;
}

/** @param {Node} node @param {Tree | string} tree */
function fits(node, tree) {
  const before = drawn.get(node);
  if (typeof tree === "string") return node instanceof Text;
  return before?.tag === tree.tag && before.props.key === tree.props.key;
}

/** @param {Element} parent @param {(Tree | string)[]} trees */
function updateChildren(parent, trees) {
  const nodes = [...parent.childNodes];
  for (const extra of nodes.slice(trees.length)) extra.remove();
  trees.forEach((tree, index) => {
    let node = nodes[index];
    if (!node) node = parent.appendChild(create(tree));
    else if (!fits(node, tree)) node.replaceWith((node = create(tree)));
    if (typeof tree === "string") {
      if (node.nodeValue !== tree) node.nodeValue = tree;
    } else if (node instanceof HTMLElement || node instanceof SVGElement) {
      updateProps(node, drawn.get(node)?.props ?? {}, tree.props);
      drawn.set(node, tree);
      updateChildren(node, tree.children);
    }
  });
}

/** @type {() => View} */
let root = () => null;
let isDue = false;

/** Draws the page again, once the running code is done. */
export function redraw() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    updateChildren(document.body, h("body", {}, root()).children);
  });
}

/** @param {() => View} view */
export function mount(view) {
  root = view;
  redraw();
}

/**
 * A handler after which the page is drawn again.
 * @template {Event} E
 * @param {(event: E) => unknown} change
 * @returns {(event: E) => void}
 */
export function act(change) {
  return (event) => {
    change(event);
    redraw();
  };
}
