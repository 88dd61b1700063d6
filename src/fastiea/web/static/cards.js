// A design as a card, and a grid of cards that fits its pictures to the window.

import { $ } from "./dom.js";
import { inspect } from "./inspector.js";
import { showPicture } from "./pictures.js";

const GAP = 12, FRAME = 12, CAPTION = 28; // pixels
const LEAST_WIDTH = 150, LEAST_HEIGHT = 56, TEXT_WIDTH = 260;

// `figure.ready` resolves once its picture is shown.
export function card(design, name, fileName) {
  const figure = $("card").content.firstElementChild.cloneNode(true);
  const [frame, link] = [figure.querySelector(".design"), figure.querySelector("a")];
  figure.querySelector("kbd").hidden = true;
  figure.querySelector(".open").onclick = frame.onclick = () => inspect(design);
  for (const control of figure.querySelectorAll(".link")) control.ariaLabel = `${control.textContent} ${name}`;
  link.onclick = () => setTimeout(() => frame.focus({ preventScroll: true })); // so Enter does not repeat it
  figure.ready = showPicture(frame, design.picture, name).then((file) => {
    if (file?.url) Object.assign(link, { href: file.url, download: `${fileName}.${file.extension}`, hidden: false });
  });
  return figure;
}

// The columns and picture width that are largest with every card in view, or else still legible.
function bestFit(count, aspect, width, height) {
  let best = { size: 0 };
  const least = Math.max(LEAST_WIDTH, LEAST_HEIGHT * aspect);
  for (let columns = 1; columns <= count; columns++) {
    const rows = Math.ceil(count / columns);
    const across = (width + GAP) / columns - GAP - FRAME;
    const down = ((height + GAP) / rows - GAP - FRAME - CAPTION) * aspect;
    const size = Math.min(across, Math.max(down, least));
    if (size >= best.size) best = { columns, size, width: down < size ? across : size };
  }
  return best;
}

let aspect = 1.5; // of the tallest of the latest pictures, or null for text and sound

export function fitGrid() {
  const grid = $("grid"), images = [...grid.querySelectorAll("img")].filter((image) => image.naturalWidth);
  if (images.length) aspect = Math.min(...images.map((image) => image.naturalWidth / image.naturalHeight));
  else if (grid.querySelector(".words:not(.alarm)")) aspect = null;
  const room = innerHeight - (grid.getBoundingClientRect().top + scrollY) - $("dock").offsetHeight;
  const fit = aspect && bestFit(grid.children.length, aspect, grid.clientWidth, room);
  grid.style.gridTemplateColumns = fit?.columns
    ? `repeat(${fit.columns}, ${Math.floor(fit.width + FRAME)}px)`
    : `repeat(auto-fill, minmax(min(${TEXT_WIDTH}px, 100%), 1fr))`;
  const tallest = Math.max(room - FRAME - CAPTION, LEAST_WIDTH);
  grid.style.setProperty("--height", fit?.columns ? `${Math.floor(Math.min(fit.width / aspect, tallest))}px` : "4rem");
  document.body.classList.toggle("wide", aspect > 2);
  showCue();
}

// Says how many designs lie below the button bar.
function showCue() {
  const edge = $("dock").getBoundingClientRect().top;
  const below = [...$("grid").querySelectorAll(".design")].filter((each) => each.getBoundingClientRect().bottom > edge + 8);
  Object.assign($("more"), { hidden: !below.length, textContent: `↓ ${below.length} more` });
  $("more").onclick = () => scrollBy(0, 0.8 * edge);
}

addEventListener("resize", fitGrid);
addEventListener("scroll", showCue, { passive: true });
