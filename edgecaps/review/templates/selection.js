// Which cards are selected. A click adds to a selection only if clicks made it, and it is in sight.
const selected = new Set();
let anchor = null, isAutomatic = false, isSplitting = false;

function select(ids, { automatic = true, reveal = true } = {}) {
  selected.clear();
  for (const id of ids) selected.add(id);
  [anchor, isAutomatic] = [ids.at(-1) ?? null, automatic];
  renderSelection();
  if (reveal) bringIntoSight();
}

const selectedNodes = () => [...nodes].filter(([id]) => selected.has(id)).map(([, node]) => node);

// An image is in sight if most of it is between the header and the window's lower edge.
function isInSight(image) {
  const { top, bottom } = image.getBoundingClientRect(), middle = (top + bottom) / 2;
  return middle > document.querySelector("header").getBoundingClientRect().bottom && middle < innerHeight;
}

const imagesInSight = () => selectedNodes().flatMap((node) => [...node.querySelectorAll("img")].filter(isInSight));

function bringIntoSight(node = imagesInSight().length ? null : selectedNodes()[0]) {
  if (!node) return;
  node.style.scrollMargin = `${document.querySelector("header").offsetHeight + 8}px 0 8px`;
  node.scrollIntoView({ block: "nearest" });
}

function clicked(id, event) {
  if (isSplitting) return split(id, event.target.dataset.crop);
  const ids = [...nodes.keys()], [from, to] = [anchor, id].map((own) => ids.indexOf(own));
  const isRun = event.shiftKey && from >= 0 && (!isAutomatic || imagesInSight().length > 0);
  if (isAutomatic || (!isRun && !imagesInSight().length)) selected.clear();
  if (isRun) for (const own of ids.slice(Math.min(from, to), Math.max(from, to) + 1)) selected.add(own);
  else if (!selected.delete(id)) selected.add(id);
  [anchor, isAutomatic] = [id, false];
  renderSelection();
}

// Up and Down go to the nearest card of the next row.
function neighbour(key) {
  const ids = [...nodes.keys()], at = ids.indexOf(anchor), by = ["arrowleft", "arrowup"].includes(key) ? -1 : 1;
  if (at < 0 || ["arrowleft", "arrowright"].includes(key)) return ids[at < 0 ? 0 : at + by];
  const { offsetTop: top, offsetLeft: left } = nodes.get(anchor);
  const beyond = (by > 0 ? ids.slice(at) : ids.slice(0, at).reverse()).filter((id) => nodes.get(id).offsetTop !== top);
  const row = beyond.filter((id) => nodes.get(id).offsetTop === nodes.get(beyond[0]).offsetTop);
  return row.sort((a, b) => Math.abs(nodes.get(a).offsetLeft - left) - Math.abs(nodes.get(b).offsetLeft - left))[0];
}

function moveSelection(key, extend) {
  const next = neighbour(key);
  if (!next) return;
  select([...(extend ? selected : []), next], { automatic: !extend, reveal: false });
  bringIntoSight(nodes.get(next));
}

function renderSelection() {
  for (const [id, node] of nodes) node.ariaSelected = selected.has(id);
  byId("selected").textContent = `${selected.size} selected`;
  byId("split").ariaPressed = isSplitting;
  main.classList.toggle("splitting", isSplitting);
}
