// One design, large: its values, and where the search allows, editing and locking them.

import { $, make, row } from "./dom.js";
import { showPicture } from "./pictures.js";
import { query } from "./server.js";

let page = null; // gives `view` and `act`
let design = null, genes = null, latest = 0;

export function connectInspector(given) {
  page = given;
}

const part = () => Number($("part").value);
const complain = (error) => ($("inspector-error").textContent = error.message ?? error);

async function preview() {
  const mine = ++latest;
  const { picture, labels } = await query("design", { design });
  if (mine !== latest) return;
  $("genes").querySelectorAll("output").forEach((output, gene) => (output.value = labels[part()][gene]));
  if (picture !== $("large").dataset.picture) await showPicture($("large"), picture, "the design", true);
}

async function steer(action, details) {
  const error = await page.act(action, details);
  if (error) complain(error);
  else $("inspector").close();
}

function editor({ name, count, labels }, gene) {
  const locked = name in page.view().locks[part()];
  const input = labels
    ? make("select", {}, ...labels.map((label, allele) => new Option(label, allele)))
    : make("input", { type: "range", max: count - 1, onkeydown: stepByHundredths });
  input.onchange = () => {
    design[part()][gene] = Number(input.value);
    preview().catch(complain);
  };
  return Object.assign(input, { value: design[part()][gene], ariaLabel: name, disabled: locked });
}

// An arrow key would otherwise move a fine scale by a millionth.
function stepByHundredths(event) {
  const way = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
  if (way) event.target.valueAsNumber += way * Math.floor(event.target.max / 100);
}

function lockButtons({ name }, gene) {
  const button = (text, onclick) => make("button", { className: "link", ariaLabel: `${text} ${name}`, onclick }, text);
  const lock = (chromosomes) => () => steer("lock", { gene: name, allele: design[part()][gene], chromosomes });
  if (name in page.view().locks[part()]) return [button("Unlock", () => steer("unlock", { gene: name, chromosomes: [part()] }))];
  return [button("Lock", lock([part()])), ...(design.length > 1 ? [button("Lock all", lock(null))] : [])];
}

function showGenes() {
  const [edits, locks] = ["edits", "locks"].map((name) => page.view().steering.includes(name));
  const rows = genes.map((each, gene) => {
    const value = make("span", {}, ...(edits ? [editor(each, gene), " "] : []), make("output", { hidden: edits && !!each.labels }));
    return row(each.name, value, make("span", {}, ...(locks ? lockButtons(each, gene) : [])));
  });
  $("genes").replaceChildren(...rows);
  return preview().catch(complain);
}

export async function inspect(card) {
  const view = page.view();
  design = structuredClone(card.design);
  $("part").replaceChildren(...design.map((_, k) => new Option(view.parts[k], k)));
  $("part").hidden = design.length < 2;
  $("add").hidden = !view.steering.includes("edits");
  for (const id of ["genes", "large", "inspector-error"]) $(id).replaceChildren();
  $("inspector").showModal();
  showPicture($("large"), card.picture, "the design", true);
  genes = view.phase === "finished" ? [] : await query("genes").catch((error) => (complain(error), []));
  if (genes.length) await showGenes();
  else $("part").hidden = true;
}

$("part").onchange = showGenes;
$("add").onclick = () => steer("add", { design });
