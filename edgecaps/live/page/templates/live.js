// The page's state, which is polled, and each camera's picture, counts and problems.
const main = document.querySelector("main"), rate = document.getElementById("rate");
const PATIENCE_MS = 2000;
const STATUS = {
  connecting: "Connecting…",
  down: "No frames. Reconnecting…",
  blind: "Frames arrive, but objects are missed.",
  stalled: "The camera has stopped giving frames.",
  hung: "Frames arrive, but edgecaps is not getting through them.",
  ended: "The video has ended.",
  stopped: "Stopped.",
};
let state = { sources: [] }, stateAskedAt = -Infinity;

// The address of a crop is empty where there is no recognizer.
const card = ({ crop, label, track, score }) => captioned(!crop.endsWith(",") && crop, label ?? "unknown", `#${track} · ${Math.round(100 * score)}%`);

function table(source, name, counts) {
  const kinds = Object.values(counts).map((labels) => new Map(Object.entries(labels)));
  const labels = [...new Set(kinds.flatMap((kind) => [...kind.keys()]))].sort();
  const row = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
  const total = (kind) => Math.round([...kind.values()].reduce((sum, amount) => sum + amount, 0));
  const made = element(
    "table",
    row("th", [name, ...Object.keys(counts)]),
    ...(labels.length === 1 ? [] : [row("td", ["all", ...kinds.map(total)])]),
    ...labels.map((label) => row("td", [label, ...kinds.map((kind) => Math.round(kind.get(label) ?? 0))])),
  );
  made.style.setProperty("--colour", colourOf(source, name));
  return made;
}

function setStatus(section, status, text) {
  section.classList.toggle("down", status !== "live");
  section.classList.toggle("ended", status === "ended");
  section.querySelector(".status").textContent = text;
}

function newSection(number) {
  const section = main.appendChild(copyOf("source"));
  section.drawing = new Drawing(section, number);
  if (HAS_HISTORY) followToday(section, number);
  return section;
}

function show(source, number) {
  const section = main.children[number] ?? newSection(number), part = (selector) => section.querySelector(selector);
  part("h2").textContent = source.name;
  setStatus(section, source.status, STATUS[source.status]?.concat(source.status === "blind" ? ` The camera is ${source.health}.` : "") ?? `${source.fps.toFixed(1)} frames a second · ${source.dropped} dropped`);
  part(".readings").replaceChildren(...Object.entries(source.readings).map(([zone, text]) =>
    element("div", `${zone}: ${source.values[zone] ?? text ?? "?"} ${source.units[zone] ?? ""}`)));
  part(".counts").replaceChildren(...Object.entries(source.counts).map((entry) => table(source, ...entry)));
  part(".tracks").replaceChildren(...source.objects.map(card));
  if (!source.size) return;
  part(".screen").style.setProperty("--aspect", source.size[0] / source.size[1]);
  part("svg").setAttribute("viewBox", `0 0 ${source.size.join(" ")}`);
  section.drawing.render();
  // The picture is not waited for, so that a slow one does not hold up the next request for the state.
  const picture = part(".picture"), width = Math.round(picture.clientWidth * Math.min(devicePixelRatio, 1.4));
  if (picture.complete && (picture.shown !== `${source.frame} ${width}` || !picture.naturalWidth)) {
    picture.shown = `${source.frame} ${width}`;
    picture.src = address("frame.jpg", { source: number, width, regions: 0, at: Date.now() });
  }
}

function headline(text, isBad) {
  rate.textContent = text;
  rate.classList.toggle("bad", isBad);
}

function showProblems(sources) {
  const troubled = sources.filter(({ status, problem }) => problem || ["stalled", "hung"].includes(status));
  const named = (name, text) => (text.includes(name) ? text : `${name}: ${text}`);
  const knocked = sources.filter(({ shift }) => shift.some(Boolean)), list = document.getElementById("problems");
  const lines = [
    ...troubled.map(({ name, status, problem }) => named(name, problem ?? STATUS[status])),
    ...knocked.map(({ name, shift }) => `${name}: The view has shifted by ${shift.map(Math.round).join(", ")} pixels. Counting follows that until you move a line or a zone, so move all of them.`),
    ...state.output_problems,
  ];
  if (list.textContent !== lines.join("")) list.replaceChildren(...lines.map((line) => element("p", line)));
  return lines.length > 0;
}

// A state that was asked for before an edit may arrive after it, and must not undo that edit on the screen.
function showState(given, askedAt) {
  if (askedAt < stateAskedAt) return;
  [state, stateAskedAt] = [given, askedAt];
  const { sources } = state, live = sources.filter((source) => source.status === "live").length;
  [...main.children].slice(sources.length).forEach((section) => section.remove());
  sources.forEach(show);
  const hasProblems = showProblems(sources);
  if (live) headline(`${state.latency_ms.toFixed(1)} ms latency · ${live} of ${sources.length} live`, hasProblems);
  else if (hasEnded()) headline("The run has ended.", false);
  else headline("No source is working.", true);
}

async function refresh() {
  try {
    const askedAt = performance.now(), reply = await fetch(address("state.json"), { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (reply.status === 401) return location.reload();
    showState(await reply.json(), askedAt);
  } catch {
    if (!hasEnded()) {
      headline("edgecaps does not answer: it hangs, or has exited. Trying again…", true);
      for (const section of main.children) setStatus(section, "unknown", "This picture is old.");
    }
  }
  setTimeout(refresh, document.hidden ? 1000 : 100);
}

const hasEnded = () => state.sources.length > 0 && state.sources.every((source) => ["ended", "stopped"].includes(source.status));
// Another site could show this page in a frame and steal clicks, so nothing can be edited in a frame.
document.body.classList.toggle("framed", top !== self);
refresh();
