// Lines and zones as SVG. `unit` is the size of one pixel of the screen, in pixels of the frame.
const cornersOf = ([x1, y1], [x2, y2]) => [[x1, y1], [x2, y1], [x2, y2], [x1, y2]];

// Hues that are a golden angle apart differ clearly from their neighbours, however many there are.
function colourOf(source, name) {
  const place = source.regions.findIndex((region) => region.name === name);
  return place < 0 ? "#9aa3ad" : `hsl(${(50 + 137.5 * place) % 360} 100% 68%)`;
}

function arrowOf([[x1, y1], [x2, y2]], unit) {
  const turn = Math.atan2(x1 - x2, y2 - y1), middle = [(x1 + x2) / 2, (y1 + y2) / 2];
  const from = ([x, y], angle, length) => [x + length * unit * Math.cos(angle), y + length * unit * Math.sin(angle)];
  const tip = from(middle, turn, 28);
  return `M${middle}L${tip}M${from(tip, turn + 2.6, 11)}L${tip}L${from(tip, turn - 2.6, 11)}`;
}

function nameTag({ name, points }, [width, height], unit) {
  const [x, y] = points.reduce((top, point) => (point[1] < top[1] ? point : top)), side = x > width * 0.7 ? -1 : 1;
  const within = (value, most) => Math.min(Math.max(value, 0), most);
  const tag = shape("text", {
    x: within(x, width) + side * 10 * unit,
    y: within(y, height) + (y > 26 * unit ? -9 : 20) * unit,
    "font-size": 15 * unit,
    "text-anchor": side > 0 ? "start" : "end",
  });
  tag.append(name);
  return tag;
}

// A region without a name is still being drawn. Each grip has the number of its corner, except the whole outline's.
function outlineOf(region, source, unit) {
  const { kind, name, points, use } = region;
  const group = shape("g", { class: use ?? "", color: name ? colourOf(source, name) : "#fff" });
  const path = `M${points.join("L")}${kind === "zones" && (name || region.isBox) ? "Z" : ""}`;
  const d = path + (kind === "lines" && points.length === 2 ? arrowOf(points, unit) : "");
  group.append(shape("path", { d, class: "edge" }), shape("path", { d }), shape("path", { d: path, class: "grip" }));
  if (name) group.append(nameTag(region, source.size, unit));
  points.forEach(([cx, cy], corner) => {
    group.append(shape("circle", { cx, cy, r: 4 * unit }), shape("circle", { cx, cy, r: 4 * unit, class: "grip", "data-corner": corner }));
  });
  if (name) group.dataset.name = name;
  return group;
}
