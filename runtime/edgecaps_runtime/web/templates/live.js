const main = document.querySelector("main"), rate = document.getElementById("rate");
const PATIENCE_MS = 2000;
const STATUS = {
  connecting: "Connecting…",
  down: "No frames. Reconnecting…",
  stalled: "The camera has stopped giving frames.",
  hung: "Frames arrive, but edgecaps is not getting through them.",
  ended: "The video has ended.",
  stopped: "Stopped.",
};
let sources = [];

function card(object) {
  const figure = copyOf("track"), picture = figure.querySelector("img");
  if (object.crop.endsWith(",")) picture.remove(); // there is no recognizer
  else picture.src = object.crop;
  figure.querySelector("b").textContent = object.label ?? "unknown";
  figure.querySelector("small").textContent = `#${object.track} · ${Math.round(100 * object.score)}%`;
  return figure;
}

function table([name, counts]) {
  const kinds = Object.values(counts).map((labels) => new Map(Object.entries(labels)));
  const labels = [...new Set(kinds.flatMap((kind) => [...kind.keys()]))].sort();
  const row = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
  const total = (kind) => Math.round([...kind.values()].reduce((sum, amount) => sum + amount, 0));
  return element(
    "table",
    row("th", [name, ...Object.keys(counts)]),
    ...(labels.length === 1 ? [] : [row("td", ["all", ...kinds.map(total)])]),
    ...labels.map((label) => row("td", [label, ...kinds.map((kind) => Math.round(kind.get(label) ?? 0))])),
  );
}

function setStatus(section, status, text) {
  section.classList.toggle("down", status !== "live");
  section.classList.toggle("ended", status === "ended");
  section.querySelector(".status").textContent = text;
}

function show(source, number) {
  const section = main.children[number] ?? main.appendChild(withDrawing(copyOf("source"), number));
  const part = (selector) => section.querySelector(selector);
  part("h2").textContent = source.name;
  setStatus(section, source.status, STATUS[source.status] ?? `${source.fps.toFixed(1)} frames a second · ${source.dropped} dropped`);
  part(".readings").replaceChildren(...Object.entries(source.readings).map(([zone, text]) =>
    element("div", `${zone}: ${source.values[zone] ?? text ?? "?"} ${source.units[zone] ?? ""}`)));
  part(".counts").replaceChildren(...Object.entries(source.counts).map(table));
  part(".tracks").replaceChildren(...source.objects.map(card));
  if (!source.size) return;
  part(".screen").style.setProperty("--aspect", source.size[0] / source.size[1]);
  part("svg").setAttribute("viewBox", `0 0 ${source.size.join(" ")}`);
  const picture = part(".picture"); // a slow one must not hold up the next question of how things are
  if (picture.complete && (source.status === "live" || !picture.naturalWidth)) {
    picture.src = address("frame.jpg", { source: number, width: Math.round(picture.clientWidth * Math.min(devicePixelRatio, 1.4)), at: Date.now() });
  }
}

function headline(text, isBad) {
  rate.textContent = text;
  rate.classList.toggle("bad", isBad);
}

async function refresh() {
  try {
    const reply = await fetch(address("state.json"), { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (reply.status === 401) return location.reload();
    const state = await reply.json(), live = state.sources.filter((source) => source.status === "live").length;
    sources = state.sources;
    [...main.children].slice(sources.length).forEach((section) => section.remove());
    sources.forEach(show);
    if (live) headline(`${state.latency_ms.toFixed(1)} ms latency · ${live} of ${sources.length} live`, false);
    else if (hasEnded()) headline("The run has ended.", false);
    else headline("No source gives results.", true);
  } catch {
    if (!hasEnded()) {
      headline("edgecaps does not answer: it hangs, or has exited. Trying again…", true);
      for (const section of main.children) setStatus(section, "unknown", "This picture is old.");
    }
  }
  setTimeout(refresh, document.hidden ? 1000 : 100);
}

const hasEnded = () => sources.length > 0 && sources.every((source) => ["ended", "stopped"].includes(source.status));
refresh();
