// Drawing the cards. A card's node is kept for as long as its crops are the same, so that its images load only once.
const CROPS_SHOWN = 12;
const main = document.querySelector("main"), byId = (id) => document.getElementById(id);
const progress = Object.assign(element("p"), { id: "progress", style: "width: 100%; min-height: 2.6em; margin: 0" });
const expanded = new Set(); // the cards that show all their crops
let nodes = new Map();

const nameOf = (label) => ({ [UNSORTED]: "Unsorted", [REJECTED]: "Rejected" })[label] ?? state.classes.find((own) => own.label === label)?.name ?? label;
const tracks = (count) => `${count} track${count === 1 ? "" : "s"}`;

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

function cardNode(card, crops) {
  const node = copyOf("card");
  node.title = card.id;
  for (const crop of crops) {
    const image = node.firstChild.appendChild(Object.assign(new Image(), { alt: crop, loading: "lazy", draggable: false }));
    image.dataset.crop = crop;
    image.src = address("crop.png", { card: card.id, crop });
  }
  if (crops.length < card.crops.length) {
    const showAll = (event) => (event.stopPropagation(), expanded.add(card.id), renderCards());
    node.firstChild.append(Object.assign(element("button", `Show all ${card.crops.length}`), { onclick: showAll }));
  }
  if (card.places.length) node.firstChild.append(whereItWas(card.places));
  node.onclick = (event) => clicked(card.id, event);
  return node;
}

function caption({ label, is_guess, guess }) {
  const guessed = guess && [`${nameOf(guess.label) === guess.label ? guess.name : nameOf(guess.label)} `, element("small", `${Math.round(100 * guess.score)}%`)];
  if (label === UNSORTED) return guessed ?? [];
  const doubt = guess && guess.label !== label ? [Object.assign(element("span", " · ", ...guessed), { className: "bad" })] : [];
  return [is_guess ? `${nameOf(label)}, guessed` : "✓ checked", ...doubt];
}

// A track can be split at any of its crops, so all are shown while splitting.
function renderCards() {
  const before = nodes;
  nodes = new Map();
  for (const card of state.cards) {
    const every = isSplitting || expanded.has(card.id) ? 1 : Math.ceil(card.crops.length / CROPS_SHOWN);
    const crops = card.crops.filter((_, number) => number % every === 0), old = before.get(card.id);
    const node = old?.crops === `${crops}` ? old : Object.assign(cardNode(card, crops), { crops: `${crops}` });
    const text = JSON.stringify([card.is_guess, card.guess]);
    if (node.captioned !== text) node.lastChild.replaceChildren(...caption(card));
    node.captioned = text;
    node.classList.toggle("question", card.id === state.question);
    node.classList.toggle("guessed", card.is_guess);
    nodes.set(card.id, node);
  }
  const children = [...nodes.values()];
  if (state.question) children.splice(1, 0, progress);
  if (children.length !== main.children.length || children.some((node, at) => node !== main.children[at])) main.replaceChildren(...children);
  progress.textContent = progressText(state.progress);
  renderSelection();
}

function progressText({ answers, recent, right, changed, tracks: all, embedded, problem }) {
  return [
    `${answers} of ${tracks(all)} answered.`,
    recent ? `${right} of the last ${recent} guesses were right. It asks about the hardest tracks, so the rest are right more often.` : "It learns to guess the rest from your answers.",
    changed !== null && `Each recent answer changed ${(100 * changed).toFixed(1)}% of the guesses.`,
    changed !== null && changed < 0.02 && "That is little: you can select all, and accept the guesses.",
    problem ? `${problem} Guesses come from the pixels.` : embedded !== null && embedded < all && `Guesses will improve: the pretrained network has seen ${embedded} of ${all} tracks.`,
  ].filter(Boolean).join(" ");
}
