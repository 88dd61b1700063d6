// Text only ever goes into textContent or an attribute, so it cannot become markup.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function row(heading, ...cells) {
  return make("tr", {}, make("th", {}, heading), ...cells.map((cell) => make("td", {}, cell)));
}

// Such as "letters 1, 3", or nothing if that is all of them.
export function partsText(view, chromosomes) {
  if (chromosomes.length === view.locks.length) return "";
  if (view.parts[0] !== `${view.part} 1`) return ` (${chromosomes.map((k) => view.parts[k]).join(", ")})`;
  const plural = chromosomes.length > 1 ? "s" : "";
  return ` (${view.part.toLowerCase()}${plural} ${chromosomes.map((k) => k + 1).join(", ")})`;
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
