// What lies outside the current round: earlier picks, and the Finder's other searches.

import { card } from "./cards.js";
import { $, make } from "./dom.js";
import { query } from "./server.js";

function historyItem({ round, designs }, view, act) {
  const figures = designs.map((design, k) => {
    const figure = card(design, `pick ${k + 1} of round ${round}`, `${view.name}-round-${round}-${k + 1}`);
    const onclick = () => act("revisit", { showing: design.showing, place: design.place });
    Object.assign(figure.querySelector(".revisit"), { hidden: !view.steering.includes("revisits"), onclick });
    return figure;
  });
  return make("li", {}, make("span", {}, `Round ${round}`), ...figures);
}

export function showHistory(view, { act, fail }) {
  const append = (rounds) => {
    $("history").append(...rounds.map((each) => historyItem(each, view, act)));
    const before = rounds.at(-1)?.round ?? 1;
    $("older").hidden = before === 1;
    $("older").onclick = () => {
      $("older").hidden = true;
      query("history", { before }).then(append, fail);
    };
  };
  $("history").replaceChildren();
  append(view.phase === "picking" ? view.history : []);
  $("earlier").hidden = !$("history").children.length;
}

function searchItem({ number, word, algorithm, answers, finished, problem }, act) {
  if (problem) return make("li", { className: "alarm" }, problem);
  const facts = [`${answers} round${answers === 1 ? "" : "s"}`, finished && "finished", algorithm].filter(Boolean);
  const onclick = () => ($("library").close(), act("open", { number }));
  return make("li", {}, make("button", { onclick }, make("bdi", {}, word), `: ${facts.join(", ")}`));
}

export function showForm(view, { act, fail }) {
  $("new").hidden = $("menu").hidden = view.word === undefined;
  $("menu").ariaExpanded = false;
  $("word").value = view.word ?? "";
  $("list").hidden = !view.canList;
  $("algorithm-label").hidden = !view.algorithms;
  const options = (view.algorithms ?? []).map((name) => new Option(name, name, false, name === view.algorithm));
  $("algorithm").replaceChildren(...options);
  $("menu").onclick = () => ($("menu").ariaExpanded = $("menu").ariaExpanded !== "true");
  $("new").onsubmit = (event) => {
    event.preventDefault();
    act("new", { word: $("word").value, algorithm: $("algorithm").value });
  };
  $("list").onclick = () =>
    query("searches").then((searches) => {
      $("searches").replaceChildren(...searches.map((each) => searchItem(each, act)));
      $("library").showModal();
    }, fail);
}
