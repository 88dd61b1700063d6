// The server holds the search; this shows its view and sends back actions.
// Text only ever goes into textContent or an attribute, so it cannot become markup.

const $ = (id) => document.getElementById(id);
const EXTENSIONS = { "svg+xml": "svg", jpeg: "jpg" };
const LOST = "The server does not answer. Your picks so far are saved: start it again, then retry.";

let view = null;
let picked = []; // positions in the grid, in the order they were picked

async function request(path, options) {
  if (document.body.ariaBusy) return;
  document.body.ariaBusy = true;
  try {
    const response = await fetch(path, options);
    if (response.status === 500) throw new RangeError("Something failed; the terminal says what.");
    show(await response.json());
  } catch (error) {
    showError(error instanceof RangeError ? error.message : LOST);
  } finally {
    document.body.ariaBusy = null;
  }
}

function act(action, details) {
  const body = JSON.stringify({ action, version: view.version, ...details });
  return request("act", { method: "POST", headers: { "Content-Type": "application/json" }, body });
}

function showError(message) {
  $("error").textContent = message ?? "";
  $("error").hidden = !message;
}

function card(design, name, key) {
  const figure = $("card").content.firstElementChild.cloneNode(true);
  const type = design.picture.match(/^data:image\/([^;]+)/)[1];
  Object.assign(figure.querySelector("img"), { src: design.picture, alt: name });
  Object.assign(figure.querySelector("kbd"), { textContent: key ?? "", hidden: key === undefined });
  Object.assign(figure.querySelector("a"), {
    href: design.picture,
    download: `design-${design.showing}-${design.place + 1}.${EXTENSIONS[type] ?? type}`,
    ariaLabel: `Download ${name}`,
  });
  figure.querySelector("button").disabled = true;
  return figure;
}

function showGrid() {
  const figures = view.designs.map((design, position) => {
    const active = view.phase !== "finished";
    const key = active && position < 10 ? (position + 1) % 10 : undefined;
    const figure = card(design, `design ${position + 1}`, key);
    Object.assign(figure.querySelector("button"), { disabled: !active, onclick: () => toggle(position) });
    return figure;
  });
  $("grid").replaceChildren(...figures);
}

function showHistory() {
  const items = view.history.map(({ round, designs }) => {
    const item = document.createElement("li");
    const label = Object.assign(document.createElement("span"), { textContent: `Round ${round}` });
    item.append(label, ...designs.map((design) => card(design, `a pick of round ${round}`)));
    return item;
  });
  $("history").replaceChildren(...items.reverse());
  $("earlier").hidden = !items.length;
}

function showForm() {
  $("new").hidden = view.word === undefined;
  $("word").value = view.word ?? "";
  $("algorithm-label").hidden = !view.algorithms;
  const options = (view.algorithms ?? []).map((name) => new Option(name, name, false, name === view.algorithm));
  $("algorithm").replaceChildren(...options);
}

function show(next) {
  const changed = next.version !== view?.version;
  view = next;
  showError(view.error);
  if (!changed) return; // a refused action keeps what was picked or typed

  const picking = view.phase === "picking";
  const howMany = view.most === 1 ? "the one" : view.most === 2 ? "the one or two" : `up to ${view.most}`;
  const [heading, prompt] = {
    picking: [`Round ${view.round}${view.rounds ? ` of ${view.rounds}` : ""}`, `Pick ${howMany} that you like best.`],
    favourite: ["One last choice", "Which of your picks is your favourite?"],
    finished: ["Thank you", "The search is saved. You can close this page."],
  }[view.phase];
  document.title = $("title").textContent = view.title;
  $("round").textContent = heading;
  $("prompt").textContent = prompt;
  $("method").textContent = view.algorithm ?? "";
  $("go-text").textContent = picking ? "Go on" : "Choose";
  $("actions").hidden = false;
  $("go").hidden = view.phase === "finished";
  $("skip").hidden = !picking;
  $("undo").hidden = !picking && !view.canUndo;
  $("undo").disabled = !view.canUndo;
  $("finish").hidden = !picking || !view.canFinish;
  showForm();
  showGrid();
  showHistory();
  setPicked([]);
  scrollTo(0, 0);
}

const gridButtons = () => [...$("grid").querySelectorAll("button")];
const pickedPlaces = () => picked.map((position) => view.designs[position].place);

function setPicked(positions) {
  picked = positions;
  gridButtons().forEach((button, position) => (button.ariaPressed = picked.includes(position)));
  $("go").disabled = !picked.length;
}

function toggle(position) {
  const others = picked.filter((each) => each !== position);
  setPicked(others.length < picked.length ? others : [...picked, position].slice(-view.most));
}

function moveFocus(key) {
  const buttons = gridButtons();
  const columns = getComputedStyle($("grid")).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
  const current = buttons.indexOf(document.activeElement);
  buttons[current < 0 ? 0 : current + step]?.focus();
}

$("go").onclick = () => {
  const { showing, place } = view.designs[picked[0]];
  if (view.phase === "picking") act("tell", { picks: pickedPlaces() });
  else act("favourite", { showing, place });
};
for (const action of ["undo", "skip", "finish"]) {
  $(action).onclick = (event) => {
    if (event.detail > 1) return; // the second half of a double click
    act(action, { picks: pickedPlaces() });
    $(action).blur(); // so that Enter goes on, and does not press it again
  };
}
$("new").onsubmit = (event) => {
  event.preventDefault();
  document.activeElement.blur();
  act("new", { word: $("word").value, algorithm: $("algorithm").value });
};
$("new").querySelector("button").onclick = (event) => {
  if (event.detail > 1) event.preventDefault();
};

document.onkeydown = (event) => {
  if (!view || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("form")) return;
  const onControl = event.target.closest("a, #actions button");
  const shortcuts = { u: $("undo"), s: $("skip"), enter: onControl ? null : $("go") };
  const target = /^\d$/.test(event.key)
    ? gridButtons()[(Number(event.key) + 9) % 10]
    : shortcuts[event.key.toLowerCase()];
  if (event.key.startsWith("Arrow")) moveFocus(event.key);
  else if (!target || target.disabled || !target.offsetParent) return;
  else if (!event.repeat) target.click();
  event.preventDefault();
};

request("state");
