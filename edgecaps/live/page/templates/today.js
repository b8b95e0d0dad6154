// A camera's counts for each quarter of an hour of its day, and its latest crossings, from the history.
const TODAY_INTERVAL_MS = 2000;

function captioned(picture, title, ...details) {
  const figure = copyOf("track"), image = figure.querySelector("img");
  if (picture) Object.assign(image, { src: picture, alt: title });
  else image.remove();
  figure.querySelector("b").textContent = title;
  figure.querySelector("small").replaceWith(...details.map((detail) => element("small", detail)));
  return figure;
}

function renderToday(today, { day, times, counts, latest }, source) {
  const part = (selector) => today.querySelector(selector), sum = (amounts) => amounts.reduce((a, b) => a + b, 0);
  const totals = times.map((_, at) => sum(counts.map(({ by_time }) => by_time[at] ?? 0))), most = Math.max(...totals, 1);
  const styled = (node, style) => (Object.assign(node.style, style), node);
  today.hidden = false;
  part("h2").textContent = `Counts on ${day}`;
  part(".legend").replaceChildren(
    ...counts.map(({ name, by_time }) => styled(element("span", `${name}: ${sum(Object.values(by_time))}`), { color: colourOf(source, name) })),
    element("small", counts.length ? `The highest bar is ${most}, in 15 minutes.` : "Nothing has been counted yet."),
  );
  part(".bars").replaceChildren(...times.map((time, at) => Object.assign(
    element("div", ...counts.map(({ name, by_time }) => styled(element("div"), { height: `${(100 * (by_time[at] ?? 0)) / most}%`, background: colourOf(source, name) }))),
    { title: `${time}: ${totals[at]}` },
  )));
  const marks = [...times.keys()].filter((at) => ["00:00", "06:00", "12:00", "18:00"].includes(times[at]));
  part(".hours").replaceChildren(...marks.map((at, n) => styled(element("small", times[at]), { flex: (marks[n + 1] ?? times.length) - at })));
  part(".latest").replaceChildren(...latest.map(({ id, time, name, direction, label, has_picture }) =>
    captioned(has_picture && address("crossing.jpg", { id }), label, `${name}, ${direction}`, time)));
}

async function followToday(section, number, shown) {
  try {
    const reply = await fetch(address("today.json", { source: number })), day = await reply.json();
    const text = JSON.stringify([day, state.sources[number].regions]);
    if (text !== shown) renderToday(section.querySelector(".today"), day, state.sources[number]);
    shown = text;
  } catch {
    // The camera has given no frame yet, or edgecaps does not answer. The headline says which.
  }
  if (section.isConnected) setTimeout(followToday, TODAY_INTERVAL_MS, section, number, shown);
}
