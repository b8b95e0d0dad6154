// Sending changes to the server, and undoing them. A tab keeps its own steps, also over a reload.
const steps = JSON.parse(sessionStorage.steps ?? "[]");
let work = Promise.resolve(), pending = 0, unsaved = null;

function say(text, isBad = false) {
  byId("message").textContent = text;
  byId("message").classList.toggle("bad", isBad);
}

function inTurn(task) {
  pending++;
  main.ariaBusy = true;
  work = work.then(task).catch((error) => (error.isOffline ? wentOffline() : say(error.message, true))).finally(() => {
    main.ariaBusy = --pending > 0;
    sessionStorage.steps = JSON.stringify(steps.slice(-200));
    byId("undo").disabled = !steps.length;
  });
}

// `what` describes the step, as in "labelling 1 track as van".
async function send(path, body, what, cards = []) {
  const before = { view, question: state.question };
  say("");
  try {
    const reply = await (await post(path, body)).json();
    if (reply.step) steps.push({ id: reply.step, what, ...before });
    return reply;
  } catch (error) {
    if (error.isOffline) unsaved = { what, cards };
    else await load();
    throw error;
  }
}

// A press is never kept for later, since it would then label a track that nobody has seen.
function withSelection(task) {
  if (pending || isOffline) return isOffline || say("That press was not taken, since the last change was still being saved.", true);
  if (!selected.size) return say("Select some tracks first.", true);
  if (!imagesInSight().some((image) => image.complete)) {
    bringIntoSight();
    return say("Nothing was labelled, since the selection was out of sight. Look at it, and press again.", true);
  }
  const ids = [...selected], listed = [...nodes.keys()], wasQuestion = ids.length === 1 && ids[0] === state.question;
  const following = ids.length === 1 && listed[listed.indexOf(ids[0]) + 1];
  select([]);
  inTurn(async () => {
    try {
      await task(ids);
    } catch (error) {
      if (!selected.size && ids.every((id) => nodes.has(id))) select(ids);
      throw error;
    }
    await load({ question: wasQuestion ? "" : state.question });
    const next = state.question ?? following; // While a track is asked about, the next key labels that one.
    if (!selected.size && nodes.has(next)) select([next]);
  });
}

const label = (name) => withSelection(async (ids) => {
  const what = `labelling ${tracks(ids.length)} as ${nameOf(name)}`;
  await send("label", { labels: Object.fromEntries(ids.map((id) => [id, name])) }, what, ids);
  if (ids.length > 1) say(`Labelled ${tracks(ids.length)} as ${nameOf(name)}.`);
});

const accept = () => withSelection(async (ids) => {
  const guessed = state.cards.filter(({ id, guess, is_guess }) => ids.includes(id) && (guess || is_guess));
  const shown = Object.fromEntries(guessed.map(({ id, guess, label }) => [id, guess?.label ?? label]));
  const reply = await send("accept", { cards: ids, shown }, `accepting the guesses for ${tracks(ids.length)}`, ids);
  const reclassed = Object.entries(reply.reclassed).map(([move, count]) => `${count} from ${move}`).join(", ");
  if (!reply.tracks) return say("Those tracks already have the classes that they show. Press a class to confirm one.");
  say(`The guesses for ${tracks(reply.tracks)} were accepted${reclassed && `, which moved ${reclassed}`}. They stay marked as guesses until you give them a class.`);
});

function setSplitting(isOn) {
  isSplitting = isOn;
  say(isOn ? "Click the first crop of the second thing." : "");
  // Long tracks grow and shrink, and the page scrolls so that the card which is being looked at stays in its place.
  const inSight = (node) => [...node.querySelectorAll("img")].some(isInSight);
  const { title } = selectedNodes().find(inSight) ?? [...nodes.values()].find(inSight) ?? {};
  const top = () => nodes.get(title)?.getBoundingClientRect().top ?? 0, before = top();
  renderCards();
  scrollBy(0, top() - before);
}

function split(card, crop) {
  if (!crop || pending) return;
  setSplitting(false);
  select([]);
  inTurn(async () => {
    await send("split", { card, crop }, "splitting a track");
    await load();
    if (state.question) select([state.question]);
  });
}

const renameClass = (to) => inTurn(async () => {
  const name = nameOf(view), what = to === UNSORTED ? `removing the class ${name}` : `renaming ${name} to ${to}`;
  await send("rename", { label: view, to }, what);
  await load();
  await show(state.classes.find((own) => [own.name, own.label].includes(to))?.label ?? UNSORTED);
  if (to === UNSORTED) say(`The tracks of ${name} are back in Unsorted.`);
});

const undo = () => inTurn(async () => {
  const step = steps.at(-1);
  if (!step) throw new Error("This tab has nothing to undo.");
  const reply = await post("undo", { step: step.id }).catch((error) => {
    if (error.isOffline) unsaved = { what: `undoing ${step.what}`, cards: [] };
    else steps.pop();
    throw error;
  });
  const { cards, left } = await reply.json();
  steps.pop();
  await show(step.view, step.question ?? "");
  while (cards.length && !cards.some((id) => nodes.has(id)) && state.cards.length < state.in_view) await load({ more: wanted });
  // Many tracks are not selected again, since the next press may be meant for the question alone.
  if (cards.length === 1) select(cards);
  say(`Undid ${step.what}.${left ? ` ${tracks(left)} had been changed again elsewhere, and stayed.` : ""}`, left > 0);
});
