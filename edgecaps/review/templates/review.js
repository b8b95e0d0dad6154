const PAGE = 120, RESERVED_KEYS = "xz";
const main = document.querySelector("main"), byId = (id) => document.getElementById(id);
const selected = new Set(), keys = new Map(); // card ids; and each class's key, which stays while the page is open
let state = { cards: [], classes: [] }, view = UNSORTED, wanted = PAGE, anchor = null, isSplitting = false;
let nodes = new Map(), work = Promise.resolve();

// One after another, so that keys which are pressed quickly each act on what the last one left.
function inTurn(step) {
  work = work.then(step).catch((error) => {
    byId("message").textContent = error instanceof TypeError ? "edgecaps review does not answer. Is it running?" : error.message;
  });
}

async function load() {
  state = await (await ask("cards.json", { label: view, count: wanted })).json();
  render();
}

async function change(path, body) {
  byId("message").textContent = "";
  try {
    await post(path, body);
  } finally {
    await load();
  }
}

// After one track, the next is selected, so that a run of keys labels a run of tracks.
const label = (labelOf) => inTurn(async () => {
  const chosen = state.cards.filter((card) => selected.has(card.id) && labelOf(card));
  if (!chosen.length) throw new Error("Select some tracks first.");
  const next = chosen.length === 1 && state.cards[state.cards.indexOf(chosen[0]) + 1];
  await change("label", { labels: Object.fromEntries(chosen.map((card) => [card.id, labelOf(card)])) });
  select(next ? [next.id] : []);
});

function select(ids) {
  selected.clear();
  for (const id of ids) selected.add(id);
  anchor = ids.at(-1) ?? null;
  renderSelection();
}

function clicked(card, event) {
  if (isSplitting) {
    isSplitting = false;
    return change("split", { card: card.id, crop: event.target.dataset.crop ?? "" });
  }
  const ids = state.cards.map(({ id }) => id), [from, to] = [anchor, card.id].map((id) => ids.indexOf(id));
  if (event.shiftKey && from >= 0) for (const id of ids.slice(Math.min(from, to), Math.max(from, to) + 1)) selected.add(id);
  else if (!selected.delete(card.id)) selected.add(card.id);
  anchor = card.id;
  renderSelection();
}

function step(by, extend) {
  const next = state.cards[state.cards.findIndex(({ id }) => id === anchor) + by] ?? state.cards[anchor ? -1 : 0];
  if (!next) return;
  select([...(extend ? selected : []), next.id]);
  main.children[state.cards.indexOf(next)].scrollIntoView({ block: "nearest" });
}

function whereItWas(places) {
  const [width, height] = places[0].slice(4), map = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Where it was" });
  const centres = places.map(([x1, y1, x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2]), [cx, cy] = centres.at(-1);
  map.append(shape("rect", { width, height, fill: "#000" }));
  if (state.has_frame) map.append(shape("image", { href: address("frame.jpg"), width, height, opacity: 0.5 }));
  map.append(
    shape("polyline", { points: centres, fill: "none", stroke: "#4fd6ff", "stroke-width": width / 45 }),
    shape("circle", { cx, cy, r: width / 28, fill: "#4fd6ff" }),
  );
  return map;
}

function cardNode(card) {
  const node = copyOf("card");
  node.title = card.id;
  for (const crop of card.crops) {
    const image = node.firstChild.appendChild(Object.assign(new Image(), { alt: crop, loading: "lazy", draggable: false }));
    image.dataset.crop = crop;
    image.src = address("crop.png", { card: card.id, crop });
  }
  if (card.places.length) node.firstChild.append(whereItWas(card.places));
  if (card.guess) node.lastChild.append(card.guess.label, " ", element("small", `${Math.round(100 * card.guess.score)}%`));
  node.lastChild.classList.toggle("bad", Boolean(card.guess) && ![UNSORTED, card.guess.label].includes(view));
  node.onclick = (event) => inTurn(() => clicked(card, event));
  return node;
}

function keyOf(name) {
  const isFree = (key) => /^[\p{L}\p{N}]$/u.test(key) && !RESERVED_KEYS.includes(key) && ![...keys.values()].includes(key);
  if (!keys.has(name)) keys.set(name, [...name.toLowerCase(), ..."abcdefghijklmnopqrstuvwy1234567890"].find(isFree) ?? "");
  return keys.get(name);
}

function classButton({ label: name, count, thin }) {
  const note = element("small", ` ${count}${thin ? " · thin" : ""}`), button = element("button", element("kbd", keyOf(name)), name, note);
  note.classList.toggle("thin", thin);
  return Object.assign(button, { type: "button", onclick: () => label(() => name) });
}

function render() {
  for (const { label: name } of state.classes) if (name.length === 1) keyOf(name); // a digit gets its own key first
  byId("classes").querySelectorAll("button").forEach((button) => button.remove());
  byId("new").before(...state.classes.map(classButton));
  const views = [[UNSORTED, "Unsorted", state.unsorted], ...state.classes.map((own) => [own.label, own.label, own.count]), [REJECTED, "Rejected", state.rejected]];
  byId("view").replaceChildren(...views.map(([value, name, count]) => new Option(`${name} (${count})`, value, false, value === view)));
  nodes = new Map(state.cards.map((card) => [JSON.stringify(card), nodes.get(JSON.stringify(card)) ?? cardNode(card)]));
  main.replaceChildren(...nodes.values());
  const left = views.find(([value]) => value === view)?.[2] - state.cards.length;
  byId("end").textContent = left > 0 ? `${left} more…` : state.cards.length ? "" : "There is nothing here.";
  watcher.disconnect();
  if (left > 0) watcher.observe(byId("end"));
  byId("undo").disabled = !state.can_undo;
  byId("accept").hidden = !state.cards.some((card) => card.guess);
  renderSelection();
}

function renderSelection() {
  const shown = new Set(state.cards.map(({ id }) => id));
  for (const id of selected) if (!shown.has(id)) selected.delete(id);
  state.cards.forEach(({ id }, place) => (main.children[place].ariaSelected = selected.has(id)));
  byId("selected").textContent = isSplitting ? "Click the first crop of the second thing." : `${selected.size} selected`;
  byId("split").ariaPressed = isSplitting;
  main.classList.toggle("splitting", isSplitting);
}

const watcher = new IntersectionObserver(([end]) => end.isIntersecting && inTurn(() => ((wanted += PAGE), load())), { rootMargin: "400px" });
const ACTIONS = {
  all: () => inTurn(() => select(selected.size === state.cards.length ? [] : state.cards.map(({ id }) => id))),
  accept: () => label((card) => card.guess?.label),
  reject: () => label(() => REJECTED),
  split: () => inTurn(() => ((isSplitting = !isSplitting), renderSelection())),
  undo: () => inTurn(() => change("undo", {})),
};
for (const [id, action] of Object.entries(ACTIONS)) byId(id).onclick = action;

byId("view").onchange = ({ target }) => {
  [view, wanted] = [target.value, PAGE];
  target.blur();
  inTurn(async () => (await load(), scrollTo(0, 0)));
};
byId("classes").onsubmit = (event) => {
  const name = byId("new").value;
  event.preventDefault();
  byId("new").value = "";
  byId("new").blur();
  inTurn(() => change("classes", { label: name }));
};
// A button that kept the focus after a click would take Enter for itself.
document.querySelector("header").addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase(), name = [...keys].find(([, own]) => own === key)?.[0];
  if (event.target.matches("input, select") || event.altKey || (key === "enter" && event.target.matches("button"))) return;
  const action = (event.ctrlKey || event.metaKey ? { a: ACTIONS.all, z: ACTIONS.undo } : {
    ...(name && { [key]: () => label(() => name) }),
    enter: ACTIONS.accept,
    x: ACTIONS.reject,
    delete: ACTIONS.reject,
    "/": ACTIONS.split,
    z: ACTIONS.undo,
    escape: () => inTurn(() => ((isSplitting = false), select([]))),
    arrowright: () => inTurn(() => step(1, event.shiftKey)),
    arrowleft: () => inTurn(() => step(-1, event.shiftKey)),
  })[key];
  if (!action) return;
  event.preventDefault();
  action();
});

inTurn(async () => {
  await load();
  if (state.unsorted) return;
  view = state.classes.find((own) => own.count)?.label ?? REJECTED;
  await load();
});
