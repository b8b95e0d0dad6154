// Loading the view, and what each key and button does.
const PAGE = 120, POLL_MS = 2000, PING_MS = 3000, DOUBLE_TAP_MS = 350;
let state = { cards: [], classes: [] }, view = new URLSearchParams(location.hash.slice(1)).get("view") ?? UNSORTED;
let wanted = PAGE, isOffline = false, loads = 0;

// A slow reply is dropped if a later one has been asked for.
async function load({ question = state.question, more = 0 } = {}) {
  wanted += more;
  const number = ++loads, given = await (await ask("cards.json", { label: view, count: wanted, question: question ?? "" })).json();
  if (number !== loads) return;
  const unlisted = [...selected].filter((id) => nodes.has(id) && !given.cards.some((card) => card.id === id));
  const wasAsked = isAutomatic && selected.has(state.question);
  state = given;
  if (isOffline) cameBack();
  for (const id of unlisted) selected.delete(id);
  render();
  if (wasAsked && unlisted.length && state.question) select([state.question]);
  return unlisted;
}

async function show(next, question = "") {
  if (next !== view) (wanted = PAGE), scrollTo(0, 0);
  view = next;
  history.replaceState(null, "", `#${new URLSearchParams({ view })}`);
  select([]);
  await load({ question });
  byId("name").value = nameOf(view);
  if (state.question) select([state.question]);
}

function wentOffline() {
  isOffline = true;
  say(`edgecaps review does not answer, so nothing is being saved${unsaved ? `, such as ${unsaved.what}` : ""}. Trying again…`, true);
}

function cameBack() {
  const isLost = unsaved && (!unsaved.cards.length || state.cards.some(({ id }) => unsaved.cards.includes(id)));
  say(isLost ? `edgecaps review is back. Not saved: ${unsaved.what}.` : "edgecaps review is back.", isLost);
  [isOffline, unsaved, nodes] = [false, null, new Map()]; // Images that failed meanwhile are loaded again.
}

async function poll() {
  try {
    const unlisted = pending || document.hidden ? null : await load();
    const inView = unlisted?.length ? await (await ask("ids.json", { label: view })).json() : [];
    if (unlisted?.some((id) => !inView.includes(id))) say("A selected track has been moved in another tab.");
  } catch (error) {
    if (error.isOffline) wentOffline();
  }
  setTimeout(poll, POLL_MS);
}

// A change may rightly take long, so only this request, which waits for nothing, shows that the server has frozen.
async function ping() {
  if (!document.hidden) await ask("ping", {}, { signal: AbortSignal.timeout(PING_MS) }).catch((error) => error.isOffline && wentOffline());
  setTimeout(ping, POLL_MS);
}

// The second click of a double click would land on the next track.
function onSingleClick(button, action) {
  button.onclick = (event) => {
    const isDouble = event.detail > 1 || (event.pointerType === "touch" && event.timeStamp - onSingleClick.at < DOUBLE_TAP_MS);
    onSingleClick.at = event.timeStamp;
    if (!isDouble) action();
  };
  return button;
}

function classButton({ label: own, name, key, count, thin }) {
  const note = element("small", ` ${count}`), button = element("button", element("kbd", key), name, note);
  Object.assign(note, { className: thin ? "thin" : "", title: thin ? "This class needs more tracks." : "" });
  return onSingleClick(Object.assign(button, { type: "button" }), () => label(own));
}

function render() {
  const { classes, unsorted, guessed, rejected } = state, text = JSON.stringify([view, classes, unsorted, guessed, rejected]);
  if (text !== render.header) {
    const views = [[UNSORTED, "Unsorted", unsorted], [GUESSED, "Guessed", guessed], ...classes.map((own) => [own.label, own.name, own.count]), [REJECTED, "Rejected", rejected]];
    byId("view").replaceChildren(...views.map(([value, name, count]) => new Option(`${name} (${count})`, value, false, value === view)));
    byId("names").replaceChildren(...classes.map(({ name }) => new Option(name)));
    byId("classes").querySelectorAll("button").forEach((button) => button.remove());
    byId("new").before(...classes.map(classButton));
  }
  render.header = text;
  byId("edit").hidden = !classes.some((own) => own.label === view);
  byId("unsort").hidden = view === UNSORTED;
  renderCards();
  const left = state.in_view - state.cards.length;
  byId("end").textContent = left > 0 ? `${left} more…` : state.cards.length ? "" : "There is nothing here.";
  watcher.disconnect();
  if (left > 0) watcher.observe(byId("end"));
}

const watcher = new IntersectionObserver(([end]) => end.isIntersecting && inTurn(() => load({ more: PAGE })), { rootMargin: "400px" });
const ACTIONS = {
  all: () => inTurn(async () => {
    const isAll = !isAutomatic && selected.size === state.in_view;
    select(isAll ? [] : await (await ask("ids.json", { label: view })).json(), { automatic: false });
  }),
  accept,
  reject: () => label(REJECTED),
  unsort: () => label(UNSORTED),
  split: () => setSplitting(!isSplitting),
  undo,
};
for (const [id, action] of Object.entries(ACTIONS)) onSingleClick(byId(id), action);

function onSubmit(form, input, action) {
  byId(form).onsubmit = (event) => {
    event.preventDefault();
    action(byId(input).value.trim());
  };
}
onSubmit("edit", "name", (name) => (document.activeElement.blur(), renameClass(name)));
// The field keeps the focus, since the letters of a second name would otherwise label tracks.
onSubmit("classes", "new", (name) => {
  byId("new").value = "";
  if (!name) return byId("new").blur();
  inTurn(async () => {
    await send("classes", { label: name }, `adding the class ${name}`);
    await load();
    say("Type another class, or press Enter again to begin labelling.");
  });
});
onSingleClick(byId("remove"), () => renameClass(UNSORTED));
byId("view").onchange = ({ target }) => {
  const chosen = target.value;
  target.blur();
  inTurn(() => show(chosen));
};
// A button that kept the focus after a click would take Enter for itself.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur(), true);
addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase(), own = state.classes.find((one) => one.key === key), isArrow = key.startsWith("arrow");
  if (key === "escape") event.target.blur();
  if (event.target.matches("input, select") || event.altKey || (key === "enter" && event.target.matches("button") && !event.repeat)) return;
  const action = (event.ctrlKey || event.metaKey ? { a: ACTIONS.all, z: undo } : {
    ...(own && { [key]: () => label(own.label) }),
    ...(isArrow && { [key]: () => moveSelection(key, event.shiftKey) }),
    enter: accept,
    x: ACTIONS.reject,
    delete: ACTIONS.reject,
    "-": ACTIONS.unsort,
    "/": ACTIONS.split,
    z: undo,
    escape: () => (setSplitting(false), select([])),
  })[key];
  if (!action) return;
  event.preventDefault();
  if (isArrow || !event.repeat) action();
});

inTurn(async () => {
  const isRemembered = Boolean(location.hash);
  await show(view);
  if (state.in_view || (isRemembered && byId("view").value === view)) return;
  await show(state.unsorted ? UNSORTED : state.guessed ? GUESSED : state.classes.find((own) => own.count)?.label ?? REJECTED);
});
setTimeout(poll, POLL_MS);
setTimeout(ping, POLL_MS);
