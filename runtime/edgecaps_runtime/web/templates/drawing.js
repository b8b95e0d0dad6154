// Lines and zones drawn on the picture, and the config that they make.
const HINTS = { line: "Click its two ends, or drag.", zone: "Click its corners and then the first again, or drag a box." };
const NEAR = 12; // pixels on the screen
const regions = [];
let draft = null;

function withDrawing(section, source) {
  const svg = section.querySelector("svg");
  const pixels = (a, b) => (Math.hypot(a[0] - b[0], a[1] - b[1]) * svg.clientWidth) / svg.viewBox.baseVal.width;
  function pointOf(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    return [x, y].map((value, axis) => Math.round(Math.min(Math.max(value, 0), sources[source].size[axis])));
  }
  const isDrawing = () => draft?.source === source;

  for (const button of section.querySelectorAll(".tools button")) {
    button.onclick = () => {
      const isOn = isDrawing() && draft.kind === button.value;
      draft = isOn || !sources[source].size ? null : { kind: button.value, source, points: [], frame: sources[source].size, does: "" };
      redraw();
    };
  }
  svg.onpointerdown = (event) => {
    if (!isDrawing()) return;
    svg.setPointerCapture(event.pointerId);
    draft.pressed = pointOf(event);
  };
  svg.onpointermove = (event) => {
    if (!isDrawing()) return;
    draft.cursor = pointOf(event);
    redraw();
  };
  svg.onpointerup = (event) => {
    if (!isDrawing() || !draft.pressed) return;
    const { points, pressed, kind } = draft, point = pointOf(event);
    let isDone = true;
    draft.pressed = null;
    if (!points.length && pixels(pressed, point) > NEAR) draft.points = kind === "line" ? [pressed, point] : cornersOf(pressed, point);
    else if (points.length < 3 || pixels(points[0], point) > NEAR) {
      if (!points.length || pixels(points.at(-1), point) > NEAR / 3) points.push(point);
      isDone = kind === "line" && points.length === 2;
    }
    if (isDone) keep(draft);
    redraw();
  };
  return section;
}

const cornersOf = ([x1, y1], [x2, y2]) => [[x1, y1], [x2, y1], [x2, y2], [x1, y2]];

function keep(region) {
  const taken = [...sources.flatMap((source) => source.names), ...regions.map((other) => other.name)];
  let number = 1;
  while (taken.includes(`${region.kind} ${number}`)) number++;
  region.name = `${region.kind} ${number}`;
  regions.push(region);
  draft = null;
  const row = document.getElementById("regions").appendChild(copyOf("region")), name = row.querySelector("input");
  const on = (selector, event, change) => row.querySelector(selector).addEventListener(event, () => (change(), redraw()));
  name.value = region.name;
  on("input", "input", () => (region.name = name.value));
  on("select", "change", () => (region.does = row.querySelector("select").value));
  on(".flip", "click", () => region.points.reverse());
  on(".delete", "click", () => (regions.splice(regions.indexOf(region), 1), row.remove()));
  row.querySelector(region.kind === "line" ? "select" : ".flip").remove();
}

function outline(region, arrow) {
  let { points } = region;
  if (region === draft && region.cursor) {
    const isDragging = region.pressed && !points.length;
    if (isDragging && region.kind === "zone") return shape("polygon", { points: cornersOf(region.pressed, region.cursor) });
    points = [...(isDragging ? [region.pressed] : points), region.cursor];
  }
  if (region.kind === "zone" || points.length < 2) return shape(region === draft ? "polyline" : "polygon", { points });
  const [[x1, y1], [x2, y2]] = points, turn = Math.atan2(x1 - x2, y2 - y1), middle = [(x1 + x2) / 2, (y1 + y2) / 2];
  const from = ([x, y], angle, length) => [x + length * Math.cos(angle), y + length * Math.sin(angle)];
  const tip = from(middle, turn, arrow), barbs = [2.6, -2.6].map((angle) => from(tip, turn + angle, arrow / 2.5));
  return shape("path", { d: `M${points[0]}L${points[1]}M${middle}L${tip}M${barbs[0]}L${tip}L${barbs[1]}` });
}

function configOf({ kind, name, source, points, frame, does }) {
  const pair = (point) => `[${point.join(", ")}]`;
  return [
    `[[${kind}s]]`,
    name.trim() && `name = ${JSON.stringify(name.trim())}`,
    ...(kind === "line"
      ? [`from = ${pair(points[0])}`, `to = ${pair(points[1])}`]
      : [`polygon = ${pair(points.map(pair))}`, does && `${does} = true`]),
    `frame = ${pair(frame)}`,
    sources.length > 1 && `source = ${source}`,
  ].filter(Boolean).join("\n");
}

function redraw() {
  [...document.querySelector("main").children].forEach((section, source) => {
    const svg = section.querySelector("svg"), kind = draft?.source === source ? draft.kind : null;
    const own = [...regions, draft].filter((region) => region?.source === source);
    svg.replaceChildren(...own.map((region) => outline(region, svg.viewBox.baseVal.width / 30)));
    section.classList.toggle("drawing", Boolean(kind));
    section.querySelector(".tools small").textContent = HINTS[kind] ?? (own.some((region) => region.kind === "line") ? "The arrow points in." : "");
    for (const button of section.querySelectorAll(".tools button")) button.ariaPressed = button.value === kind;
  });
  document.getElementById("drawn").hidden = !regions.length;
  document.getElementById("config").value = regions.map((region) => `\n${configOf(region)}\n`).join("");
  document.getElementById("copy").textContent = "Copy";
}

document.getElementById("copy").onclick = (event) => {
  document.getElementById("config").select();
  if (document.execCommand("copy")) event.target.textContent = "Copied"; // navigator.clipboard needs HTTPS
};
addEventListener("keydown", (event) => {
  if (event.key === "Escape") (draft = null), redraw();
});
