// The server holds the search; this shows its view and sends back actions.

import { card, fitGrid } from "./cards.js";
import { resumeClock, startClock, stopClock } from "./clock.js";
import { $, make, partsText, pause } from "./dom.js";
import { connectInspector, inspect } from "./inspector.js";
import { showForm, showHistory } from "./library.js";
import { showResult } from "./result.js";
import { request } from "./server.js";

const KEEP_MARKS = ["add", "revisit", "lock", "unlock", "undo"];
const LINGER = 30_000; // milliseconds without input, after which a result makes way for the next person
const ordinals = new Intl.PluralRules("en", { type: "ordinal" });
const ordinal = (n) => n + ({ one: "st", two: "nd", few: "rd" }[ordinals.select(n)] ?? "th");

let view = null;
let picked = [], disliked = []; // positions in the grid; the picks from the best down
let cursor = 0; // the position that has focus, or last had it
let busy = false, queuedUndos = 0;
let lastActive = 0;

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
  const seconds = stopClock();
  let error;
  setBusy(true);
  try {
    const next = await (await request("act", { action, version: view.version, seconds, replacing: sparePlace(), ...details })).json();
    resumeClock();
    setBusy(false);
    show(next);
    if (KEEP_MARKS.includes(action) && view.round === before.round) mark(...marks.map((positions) => stillShown(before, positions)));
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

// Where an added design goes: over the last one that the person has not marked or added.
function sparePlace() {
  return view.designs.findLast(({ added }, k) => !added && !picked.includes(k) && !disliked.includes(k))?.place;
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
  startClock(view.version, cards.map((figure) => figure.ready));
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

const state = () => request("state").then((response) => response.json());
const load = () => state().then(show, fail);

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
  $("next").hidden = true;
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

// Let the server go, then watch for another search at the same address. That begins only when asked,
// so that this person keeps the result, and the changeover is not counted as the next one's time.
async function finish(own) {
  await showResult(own);
  lastActive = performance.now();
  const stays = () => view.version === own.version;
  for (let next = own; stays() && (next ?? own).version === own.version; next = await state().catch(() => null)) {
    if (next) await request("loaded", {}).catch(() => {});
    await pause(1000);
  }
  if (stays()) $("next").hidden = false;
  while (stays() && performance.now() - lastActive < LINGER) await pause(1000);
  if (!stays()) return;
  $("inspector").close();
  $("result").hidden = true;
  $("round").textContent = "Ready for the next person";
  $("prompt").textContent = "";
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
  if (!view || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("form, dialog")) return;
  const onControl = event.target.closest("a, audio, button:not(#grid .design)"), current = figures()[cursor];
  const action = {
    enter: !onControl && (() => press($("go"))),
    u: () => press($("undo")),
    s: () => press($("skip")),
    f: () => press($("finish")),
    x: current && (() => toggleDislike(cursor)),
    o: current && (() => inspect(view.designs[cursor])),
  }[event.key.toLowerCase()];
  if (event.key.startsWith("Arrow") && current && !event.target.matches("audio")) moveFocus(event.key);
  else if (/^\d$/.test(event.key)) event.repeat || press(frames()[(Number(event.key) + 9) % 10]);
  else if (action) event.repeat || action();
  else return;
  event.preventDefault();
};

// Closing a dialog hands the keys back to the grid.
$("inspector").onclose = () => frames()[cursor]?.focus({ preventScroll: true });

connectInspector(page);
$("next").onclick = load;
for (const type of ["pointermove", "keydown", "scroll"]) addEventListener(type, () => (lastActive = performance.now()));
load();
