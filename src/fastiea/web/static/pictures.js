// Each picture is fetched once and kept in the page, so it outlasts the server.

import { make, pause } from "./dom.js";
import { request } from "./server.js";

const EXTENSIONS = { "svg+xml": "svg", jpeg: "jpg", plain: "txt" };
const KEPT = 400;
const known = new Map(); // from an address to a file, the least recently used first
const waiting = [];
let fetching = 0;

async function download(address) {
  const response = await request(`picture/${address}`);
  if (response.status === 422) return { problem: (await response.json()).error };
  if (!response.ok) throw new Error("The server does not know this picture.");
  const blob = await response.blob();
  const [kind, format] = blob.type.split(/[/;]/);
  const text = kind === "text" ? await blob.text() : null;
  return { kind, format, text, url: URL.createObjectURL(blob), extension: EXTENSIONS[format] ?? format };
}

// Outlasts a restart of the server, which learns the addresses again as it gives its state.
async function patiently(address, frame) {
  while (frame.isConnected && frame.dataset.picture === address) {
    const file = known.get(address) ?? (await download(address).catch(() => null));
    if (file) return file;
    await pause(1000);
    await request("state").catch(() => {});
  }
  return null;
}

// Two at a time, which leaves the browser's other connections free for answers.
async function work() {
  fetching++;
  while (waiting.length) await waiting.shift()();
  fetching--;
}

function fileAt(address, frame, urgent) {
  if (known.has(address)) return known.get(address);
  return new Promise((resolve) => {
    waiting[urgent ? "unshift" : "push"](async () => resolve(await patiently(address, frame)));
    queueMicrotask(() => fetching < 2 && work());
  });
}

function keep(address, file) {
  known.delete(address);
  known.set(address, file);
  if (known.size <= KEPT) return;
  const [oldest, { url }] = known.entries().next().value;
  known.delete(oldest);
  URL.revokeObjectURL(url);
}

async function elementFor(file, name) {
  if (file.problem) return make("span", { className: "words alarm" }, `This could not be drawn. ${file.problem}`);
  if (file.kind === "text") return make("span", { className: "words", dir: "auto" }, file.text);
  if (file.kind === "audio") return make("audio", { src: file.url, controls: true, ariaLabel: name, onplay: silenceOthers });
  const image = make("img", { src: file.url, alt: name });
  await image.decode().catch(() => {});
  if (file.format !== "svg+xml") sharpness.observe(image);
  return image;
}

function silenceOthers({ target }) {
  for (const audio of document.querySelectorAll("audio")) if (audio !== target) audio.pause();
}

// Pixels stay square when enlarged, but are smoothed when reduced.
const sharpness = new ResizeObserver((entries) => {
  for (const { target: image } of entries) {
    if (!image.isConnected) sharpness.unobserve(image);
    const zoom = Math.min(image.width / image.naturalWidth, image.height / image.naturalHeight);
    image.classList.toggle("sharp", zoom >= 2);
  }
});

// Shows a picture in `frame` once it is ready, and gives its file; or null if the frame has gone.
export async function showPicture(frame, address, name, urgent = false) {
  frame.dataset.picture = address;
  const file = await fileAt(address, frame, urgent);
  if (file) keep(address, file);
  const element = file && (await elementFor(file, name));
  if (!file || frame.dataset.picture !== address) return null;
  if (file.kind === "audio" && frame.matches("button")) {
    frame.replaceChildren(make("span", { className: "words" }, `♪ ${name}`));
    frame.after(element); // controls cannot stand inside a button
    for (const type of ["play", "pause", "seeked"]) {
      element.addEventListener(type, () => document.activeElement === element && frame.focus()); // for the keys
    }
  } else frame.replaceChildren(element);
  return file;
}
