// The server holds the search; this shows its view and sends back actions.

import { card, fitGrid } from "./cards.js";
import { $, make, partsText } from "./dom.js";
import { connectInspector, inspect } from "./inspector.js";
import { showForm, showHistory } from "./library.js";
import { showResult } from "./result.js";
import { request } from "./server.js";

const STEERING = ["add", "revisit", "lock", "unlock"]; // these change a round without answering it
const ordinals = new Intl.PluralRules("en", { type: "ordinal" });
const ordinal = (n) => n + ({ one: "st", two: "nd", few: "rd" }[ordinals.select(n)] ?? "th");

let view = null;
let picked = [], disliked = []; // positions in the grid; the picks from the best down
let cursor = 0; // the position that has focus, or last had it
let busy = false, queuedUndos = 0;
let clock = null; // when every picture was shown, and when the person first tried to answer

const figures = () => [...$("grid").children];
const frames = () => figures().map((figure) => figure.querySelector(".design"));
const places = (positions) => positions.map((position) => view.designs[position].place);
const answer = () => ({ picks: places(picked), dislikes: places(disliked) });
const fail = (error) => showError(error.message);
const page = { view: () => view, act, fail };

function showError(message) {
  Object.assign($("error"), { textContent: message ?? "", hidden: !message });
}

function showStatus() {
  const drawing = frames().filter((frame) => !frame.children.length).length;
  $("status").textContent = busy ? "Working…" : drawing ? `Drawing ${drawing}…` : "";
}

function setBusy(value) {
  busy = $("grid").inert = value;
  document.body.ariaBusy = value || null;
  showStatus();
}

// Resolves to the error message, if there is one.
async function act(action, details = {}) {
  if (busy) return "The last action has not ended yet.";
  const focused = document.activeElement, before = view, marks = [picked, disliked];
  clock.answered ??= performance.now(); // a retry after an outage does not count the outage
  const seconds = Math.max(clock.answered - (clock.shown ?? Infinity), 0) / 1000;
  let error;
  setBusy(true);
  try {
    const next = await (await request("act", { action, version: view.version, seconds, ...details })).json();
    clock.answered = null;
    setBusy(false);
    show(next);
    if (STEERING.includes(action)) mark(...marks.map((positions) => stillShown(before, positions)));
    error = next.error;
  } catch (lost) {
    setBusy(false);
    showError((error = lost.message));
  }
  restoreFocus(focused, before.version !== view.version);
  queuedUndos = error || !view.canUndo ? 0 : queuedUndos;
  if (queuedUndos) queuedUndos--, act("undo");
  return error;
}

// Where the designs that stood at these positions in an earlier view stand now.
function stillShown(before, positions) {
  const now = positions.map((position) => {
    const { place, picture } = before.designs[position];
    return view.designs.findIndex((design) => design.place === place && design.picture === picture);
  });
  return now.filter((position) => position >= 0);
}

// A control that was reached by the keyboard keeps the focus; otherwise it returns to the grid.
function restoreFocus(previous, changed) {
  if (document.querySelector("dialog[open]") || (!changed && previous.closest("form"))) return;
  if (previous.matches("#actions :enabled:focus-visible") && previous.offsetParent) return;
  (frames()[cursor] ?? frames()[0] ?? $("outcome").querySelector(".design"))?.focus({ preventScroll: true });
}

function mark(picks, dislikes) {
  [picked, disliked] = [picks, dislikes];
  figures().forEach((figure, position) => {
    const rank = picked.indexOf(position) + 1, out = disliked.includes(position);
    const note = out ? "Disliked" : view.designs[position].added ? "Added" : "";
    figure.classList.toggle("disliked", out);
    figure.querySelector(".design").ariaPressed = rank > 0;
    figure.querySelector(".dislike").ariaPressed = out;
    figure.querySelector(".mark").textContent = !rank ? note : view.most > 1 ? ordinal(rank) : "Picked";
  });
  $("go").disabled = !picked.length && !disliked.length;
  $("finish").disabled = !picked.length && view.round === 1;
}

const without = (positions, position) => positions.filter((each) => each !== position);

// One pick too many takes the place of the last.
function togglePick(position) {
  const picks = picked.includes(position) ? without(picked, position) : [...picked.slice(0, view.most - 1), position];
  if (!busy) mark(picks, without(disliked, position));
  frames()[position].focus();
}

function toggleDislike(position) {
  const dislikes = disliked.includes(position) ? without(disliked, position) : [...disliked, position];
  if (!busy && view.steering.includes("dislikes")) mark(without(picked, position), dislikes);
  frames()[position].focus();
}

function showGrid() {
  const own = (clock = {});
  const cards = (view.phase === "finished" ? [] : view.designs).map((design, position) => {
    const figure = card(design, `design ${position + 1}`, `${view.name}-${design.showing}-${design.place + 1}`);
    Object.assign(figure.querySelector("kbd"), { textContent: (position + 1) % 10, hidden: position > 9 });
    Object.assign(figure.querySelector(".dislike"), { hidden: !view.steering.includes("dislikes"), onclick: () => toggleDislike(position) });
    figure.querySelector(".design").onclick = () => togglePick(position);
    figure.addEventListener("focusin", () => (cursor = position));
    figure.ready.then(() => (fitGrid(), showStatus()));
    return figure;
  });
  $("grid").replaceChildren(...cards);
  Promise.all(cards.map((figure) => figure.ready)).then(() => (own.shown = performance.now()));
}

function showLocks() {
  const groups = new Map();
  view.locks.forEach((genes, chromosome) => {
    for (const lock of Object.entries(genes).map((entry) => JSON.stringify(entry))) {
      groups.set(lock, [...(groups.get(lock) ?? []), chromosome]);
    }
  });
  const chips = [...(view.phase === "picking" ? groups : [])].map(([lock, chromosomes]) => {
    const [gene, label] = JSON.parse(lock), disabled = !view.steering.includes("locks");
    const text = `Locked: ${gene} ${label}${partsText(view, chromosomes)}${disabled ? "" : " ✕"}`;
    return make("button", { disabled, title: "Unlock", onclick: () => act("unlock", { gene, chromosomes }) }, text);
  });
  $("locks").replaceChildren(...chips);
}

function showHeading() {
  const howMany = view.most === 2 ? "one or two" : `up to ${view.most}`;
  const ask = view.most === 1 ? "Pick the one that you like best." : `Pick ${howMany}, your favourite first.`;
  const repeating = view.ranOut ? " There are no new designs left, so some are shown again." : "";
  const [heading, prompt] = {
    picking: [`Round ${view.round}${view.rounds ? ` of ${view.rounds}` : ""}`, ask + repeating],
    favourite: ["One last choice", "Which of your picks is your favourite?"],
    finished: ["Your result", "Thank you. The search is saved."],
  }[view.phase];
  document.title = $("title").textContent = view.title;
  $("round").textContent = heading;
  $("prompt").textContent = prompt;
  $("method").textContent = view.algorithm ?? "";
}

function show(next) {
  const changed = next.version !== view?.version;
  view = next;
  showError(view.error);
  if (!changed) return; // a refused action keeps what was picked or typed

  const picking = view.phase === "picking", finished = view.phase === "finished";
  showHeading();
  $("go-text").textContent = picking ? "Go on" : "Choose";
  $("actions").hidden = false;
  $("go").hidden = finished;
  $("result").hidden = !finished;
  $("skip").hidden = !picking;
  $("finish").hidden = !view.canFinish;
  Object.assign($("undo"), { hidden: !picking && !view.canUndo, disabled: !view.canUndo });
  showForm(view, page);
  showLocks();
  showGrid();
  showHistory(view, page);
  mark([], []);
  scrollTo(0, 0);
  fitGrid();
  showStatus();
  if (finished) finish(view);
  else for (const id of ["outcome", "values", "taste"]) $(id).replaceChildren();
}

// Let the server go, then watch for the next participant's search at the same address.
async function finish(own) {
  await showResult(own);
  await request("loaded", {}).catch(() => {});
  while (view.version === own.version) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    const next = await request("state").then((response) => response.json()).catch(() => null);
    if (next && !busy && view.version === own.version) {
      if (next.version === own.version) request("loaded", {}).catch(() => {});
      else $("inspector").close(), show(next);
    }
  }
}

$("go").onclick = () => {
  if (view.phase === "picking") return act("tell", answer());
  const { showing, place } = view.designs[picked[0]];
  act("favourite", { showing, place });
};
$("actions").onmousedown = (event) => event.preventDefault(); // the keys stay with the grid
$("skip").onclick = () => act("skip");
$("finish").onclick = () => act("finish", answer());
$("undo").onclick = () => (busy ? queuedUndos++ : act("undo"));

// The second half of a double click must not land on what the first half brought up.
let clickedIn = null;
addEventListener("click", (event) => {
  if (event.detail < 2) clickedIn = view?.version;
  else if ((busy || clickedIn !== view?.version) && !event.target.closest("#undo")) {
    event.stopPropagation();
    event.preventDefault();
  }
}, true);

function moveFocus(key) {
  const columns = getComputedStyle($("grid")).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
  frames()[cursor + ($("grid").contains(document.activeElement) ? step : 0)]?.focus();
}

function press(button) {
  if (button && !button.disabled && button.offsetParent) button.click();
}

document.onkeydown = (event) => {
  if (!view || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("form, dialog, audio")) return;
  const onControl = event.target.closest("a, button:not(#grid .design)"), current = figures()[cursor];
  const action = {
    enter: !onControl && (() => press($("go"))),
    u: () => press($("undo")),
    s: () => press($("skip")),
    f: () => press($("finish")),
    x: current && (() => toggleDislike(cursor)),
    o: current && (() => inspect(view.designs[cursor])),
  }[event.key.toLowerCase()];
  if (event.key.startsWith("Arrow") && current) moveFocus(event.key);
  else if (/^\d$/.test(event.key)) event.repeat || press(frames()[(Number(event.key) + 9) % 10]);
  else if (action) event.repeat || action();
  else return;
  event.preventDefault();
};

// Closing a dialog hands the keys back to the grid.
$("inspector").onclose = () => frames()[cursor]?.focus({ preventScroll: true });

connectInspector(page);
request("state").then((response) => response.json()).then(show, fail);
