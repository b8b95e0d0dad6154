// Drawing, moving, renaming and deleting one camera's lines and zones. The server holds them; this holds only a draft.
const HINTS = {
  lines: "Click its two ends, or drag.",
  zones: "Drag a box, or click its corners. Double-click or press Enter to close it.",
};
const NEAR = 12; // Two points that are fewer screen pixels apart are taken for one.

class Drawing {
  draft = null; // what is being drawn
  drag = null; // what is being moved

  constructor(section, number) {
    Object.assign(this, { section, number, svg: section.querySelector(".screen svg"), note: section.querySelector(".note") });
    for (const button of section.querySelectorAll(".tools button")) button.onclick = () => this.toggle(button.value);
    this.svg.onpointerdown = (event) => this.press(event);
    this.svg.onpointermove = (event) => this.move(this.pointOf(event));
    this.svg.onpointerup = (event) => this.release(this.pointOf(event));
    this.svg.onpointercancel = () => this.cancel();
    this.svg.ondblclick = () => this.closeZone();
    // A finger on a line moves that line, and a finger anywhere else scrolls the page.
    this.svg.addEventListener("touchstart", (event) => event.target.closest("g") && event.preventDefault(), { passive: false });
    addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.cancel();
      if (event.key === "Enter" && this.draft?.points.length) event.preventDefault(), this.closeZone();
    });
  }

  get source() { return state.sources[this.number]; }
  get unit() { return this.source.size[0] / this.svg.clientWidth; }
  apart(a, b) { return Math.hypot(a[0] - b[0], a[1] - b[1]) / this.unit; }
  outline(points) { return { points: points.map((point) => point.map(Math.round)), frame: this.source.size }; }

  pointOf(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [x, y].map((value, axis) => Math.round(Math.min(Math.max(value, 0), this.source.size?.[axis] ?? 0)));
  }

  toggle(kind) {
    if (!this.source.size) return this.say("There is no picture to draw on until the camera gives one.");
    this.draft = this.draft?.kind === kind ? null : { kind, points: [] };
    this.render();
  }

  cancel() {
    this.draft = this.drag = null;
    this.render();
  }

  press(event) {
    const point = this.pointOf(event), name = event.target.closest("g")?.dataset.name;
    const region = this.source.regions.find((own) => own.name === name);
    if (event.button || !(this.draft || region)) return;
    this.svg.setPointerCapture(event.pointerId);
    if (this.draft) this.draft.pressed = point;
    else this.drag = { region, points: region.points, pressed: point, corner: Number(event.target.dataset.corner ?? -1) };
  }

  move(point) {
    if (this.draft) this.draft.cursor = point;
    else if (!this.drag || this.drag.isReleased) return;
    else if ((this.drag.hasMoved ||= this.apart(this.drag.pressed, point) > NEAR / 3)) this.drag.points = dragged(this.drag, point);
    this.render();
  }

  async release(point) {
    const { drag, draft } = this;
    if (draft?.pressed) return this.addCorner(point);
    if (!drag) return;
    drag.isReleased = true;
    if (drag.hasMoved) await this.edit("change", { name: drag.region.name, outline: this.outline(drag.points) });
    if (this.drag === drag) this.drag = null;
    this.render();
  }

  addCorner(point) {
    const { points, pressed, kind } = this.draft;
    this.draft.pressed = null;
    if (!points.length && this.apart(pressed, point) > NEAR) return this.keep(kind === "lines" ? [pressed, point] : cornersOf(pressed, point));
    if (points.length > 2 && this.apart(points[0], point) <= NEAR) return this.keep(points);
    if (!points.length || this.apart(points.at(-1), point) > NEAR / 3) points.push(point);
    if (kind === "lines" && points.length === 2) return this.keep(points);
    this.render();
  }

  closeZone() {
    if (this.draft?.points.length > 2) this.keep(this.draft.points);
  }

  keep(points) {
    this.edit("add", { kind: this.draft.kind, outline: this.outline(points) });
    this.cancel();
  }

  // Edits are sent one after another, since a click that ends a renaming also sends an edit of its own.
  edit(path, fields) {
    this.queue = (this.queue ?? Promise.resolve()).then(async () => {
      const own = typeof fields === "function" ? fields() : fields;
      try {
        showState(await (await post(path, { source: this.number, ...own })).json(), performance.now());
        this.say(...this.savedNote(), ...(path === "delete" ? [` ${own.name} is deleted. `, this.undoButton()] : []));
        return true;
      } catch (error) {
        this.say(Object.assign(element("span", `Nothing was changed. ${error.message}`), { className: "bad" }));
        return false;
      }
    });
    return this.queue;
  }

  say(...parts) { this.note.replaceChildren(...parts); }
  undoButton() { return Object.assign(element("button", "Undo"), { onclick: () => this.edit("restore", {}) }); }

  savedNote() {
    const again = this.source.status === "ended" ? " The video has ended, so run it again to count." : "";
    if (!state.why_unsaved) return [`Saved to ${state.config}.${again}`];
    const [what, download, advice] = state.download_is_partial
      ? ["the lines and zones", "lines.toml", "put them in your config in place of those that it has"]
      : ["the config", state.config ?? "edgecaps.toml", "give it to --config"];
    const link = Object.assign(element("a", `Download ${what}`), { href: address("config.toml"), download });
    return [`Not saved: ${state.why_unsaved} `, link, `, and ${advice}.${again}`];
  }

  rowOf(region) {
    const row = copyOf("region"), part = (selector) => row.querySelector(selector), input = part("input");
    const current = () => this.source.regions.find((own) => own.name === row.dataset.name);
    const change = (fields) => this.edit("change", () => ({ name: row.dataset.name, ...fields() }));
    row.dataset.name = input.value = region.name;
    input.onchange = async () => {
      const name = input.value.trim();
      if (name) await change(() => ({ new_name: (row.newName = name) }));
      row.newName = null;
      input.value = row.dataset.name;
    };
    part("select").onchange = ({ target: { value: use } }) => change(() => ({ use })).then(() => this.renderRows(true));
    part(".flip").onclick = () => change(() => ({ outline: this.outline([...current().points].reverse()) }));
    // The second click of a double-click lands on the row that has moved up.
    part(".delete").onclick = (event) => event.detail < 2 && this.edit("delete", () => ({ name: row.dataset.name }));
    part(region.kind === "lines" ? "select" : ".flip").remove();
    return row;
  }

  // A row is kept for as long as its region exists, so that nobody loses a name that they are typing.
  renderRows(isForced) {
    const list = this.section.querySelector(".regions"), { regions } = this.source, text = JSON.stringify(regions);
    if (text === this.listed && !isForced) return;
    this.listed = text;
    const exists = (name) => regions.some((region) => region.name === name);
    for (const row of [...list.children]) {
      if (!exists(row.dataset.name) && exists(row.newName)) row.dataset.name = row.newName;
      if (!exists(row.dataset.name)) row.remove();
    }
    for (const region of regions) {
      const row = [...list.children].find((own) => own.dataset.name === region.name) ?? list.appendChild(this.rowOf(region));
      row.style.setProperty("--colour", colourOf(this.source, region.name));
      if (region.use) row.querySelector("select").value = region.use;
    }
  }

  render() {
    const { draft, drag, source, section } = this;
    if (!source?.size) return;
    const regions = source.regions.map((region) => (region.name === drag?.region.name ? { ...region, points: drag.points } : region));
    const shown = [...regions, draft && drafted(draft)].filter((region) => region?.points.length);
    const text = JSON.stringify([shown, this.unit]);
    if (text !== this.drawn) this.svg.replaceChildren(...shown.map((region) => outlineOf(region, source, this.unit)));
    this.drawn = text;
    section.classList.toggle("drawing", Boolean(draft));
    section.querySelector(".tools small").textContent = HINTS[draft?.kind] ?? (regions.length ? "A line's arrow points in. Drag an outline or a corner to move it." : "");
    for (const button of section.querySelectorAll(".tools button")) button.ariaPressed = button.value === draft?.kind;
    if (state.why_unsaved && !this.note.firstChild) this.say(...this.savedNote());
    this.renderRows();
  }
}

function drafted({ kind, points, pressed, cursor }) {
  if (!cursor) return { kind, points };
  if (!pressed || points.length) return { kind, points: [...points, cursor] };
  return kind === "lines" ? { kind, points: [pressed, cursor] } : { kind, points: cornersOf(pressed, cursor), isBox: true };
}

// A box stays a box when one of its corners is dragged.
function dragged({ region: { points }, pressed, corner }, point) {
  if (corner < 0) return points.map(([x, y]) => [x + point[0] - pressed[0], y + point[1] - pressed[1]]);
  const isBox = points.length === 4 && `${cornersOf(points[0], points[2])}` === `${points}`;
  return isBox ? cornersOf(points[(corner + 2) % 4], point) : points.map((own, number) => (number === corner ? point : own));
}
