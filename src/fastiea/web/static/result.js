// The last page: the result, its values, and the person's taste.

import { card } from "./cards.js";
import { $, make, partsText, row } from "./dom.js";
import { query } from "./server.js";

async function showValues(view) {
  const [genes, { labels }] = await Promise.all([query("genes"), query("design", view.designs[0])]);
  const heading = make("tr", {}, make("th"), ...genes.map(({ name }) => make("th", {}, name)));
  const rows = labels.map((values, k) => row(labels.length > 1 ? view.parts[k] : "", ...values));
  $("values").replaceChildren(heading, ...rows);
}

async function showTaste(view) {
  const lines = await query("taste");
  const rows = lines.map(({ gene, label, chromosomes, points, sure }) => {
    const bar = make("meter", { max: lines[0].points, value: points, title: "How much it matters" });
    const verdict = label === null ? "may not matter" : `${sure ? "" : "perhaps "}${label}`;
    return row(gene + partsText(view, chromosomes), verdict, bar);
  });
  $("taste").replaceChildren(...rows);
}

// Resolves once the page needs nothing more from the server.
export function showResult(view) {
  const figures = view.designs.map((design, k) => {
    const figure = card(design, design.caption.toLowerCase(), k ? `${view.name}-pick` : view.name);
    figure.querySelector(".mark").textContent = design.caption;
    return figure;
  });
  $("outcome").replaceChildren(...figures);
  $("values").replaceChildren();
  $("taste").replaceChildren(row("Working it out…"));
  return Promise.allSettled([...figures.map((figure) => figure.ready), showValues(view), showTaste(view)]);
}
