// The person's own time on a round: neither drawing nor an outage counts, and a reload loses none.

let round = null;

export function startClock(version, pictures) {
  const kept = JSON.parse(sessionStorage.clock ?? "{}");
  const own = (round = { version, earlier: kept.version === version ? kept.seconds : 0 });
  for (const picture of pictures) picture.then(() => (own.first ??= performance.now()));
  Promise.all(pictures).then(() => (own.last = own.stopped ? undefined : performance.now()));
}

// It stops at the first try to answer, so that a retry gives the same time.
export function stopClock() {
  round.stopped ??= performance.now();
  return round.earlier + Math.max(round.stopped - (round.last ?? round.first ?? Infinity), 0) / 1000;
}

export function resumeClock() {
  round.stopped = null;
}

addEventListener("pagehide", () => {
  if (round) sessionStorage.clock = JSON.stringify({ version: round.version, seconds: stopClock() });
});
