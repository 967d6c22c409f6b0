// Ties the cards, the 3D view and the edits together.
const TYPES = { uint8: Uint8Array, int16: Int16Array, uint16: Uint16Array, uint32: Uint32Array, float32: Float32Array };
const STEPS = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 };
const PLACE = "Put the file beside this report.html, named overrides.json, and run hocsearch again.";

const find = (selector, root = document) => root.querySelector(selector);
const findAll = (selector, root = document) => [...root.querySelectorAll(selector)];
const data = JSON.parse(find("#data").textContent);
const buffer = await inflate(find("#buffer").textContent);
const cards = findAll(".card");
const edits = new Edits(data);
const geometries = new Map();
const outlined = new Map(); // what each card's outlines show, once it has been in view
const viewer = openViewer();
let selected = 0;

function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

/** The record with each description of an array replaced by the array. */
function withArrays(record) {
  const read = (value) => (value.type ? new TYPES[value.type](buffer, value.offset, value.length) : value);
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, read(value)]));
}

function openViewer() {
  const toggles = Object.fromEntries(findAll("#toggles input").map((input) => [input.name, input]));
  try {
    return new Viewer(find("#view canvas"), withArrays(data.scan), data.objects, toggles, select);
  } catch (error) {
    console.warn(error);
    find("#no-webgl").hidden = false;
    return null;
  }
}

/** The object's present model as {geometry, pose}, or null. */
function modelOf(index) {
  const choice = edits.choice(index);
  if (!choice) return null;
  const { model, pose } = data.objects[index].options[choice.option];
  if (!geometries.has(model)) {
    const { vertices, faces } = withArrays(data.models[model]);
    const position = new THREE.BufferAttribute(Float32Array.from(vertices, (value) => value / 65535 - 0.5), 3);
    geometries.set(model, new THREE.BufferGeometry().setAttribute("position", position).setIndex(new THREE.BufferAttribute(faces, 1)));
  }
  const turn = new THREE.Matrix4().makeRotationZ((choice.turns * Math.PI) / 2);
  return { geometry: geometries.get(model), pose: matrixOf(pose).multiply(turn) };
}

function outline(index) {
  const [model, state] = [modelOf(index), JSON.stringify(edits.choice(index))];
  if (outlined.get(index) === state) return;
  outlined.set(index, state);
  findAll("figure canvas", cards[index]).forEach((canvas, view) => {
    canvas.hidden = !model;
    if (model) drawOutline(canvas, data.side, model.geometry, matrixOf(data.objects[index].views[view]).multiply(model.pose));
  });
}

function describe(change, entry) {
  if (change?.release) return "left to the next run";
  if (!entry) return "";
  if (entry.reject) return "rejected";
  return change ? `model ${change.option + 1}${["", ", turned left", ", flipped", ", turned right"][change.turns]}` : "your choice";
}

/** Brings an object's card and its model up to date. */
function refresh(index) {
  const card = cards[index];
  const [change, choice, entry] = [edits.changes[index], edits.choice(index), edits.entry(index)];
  const level = change?.release ? "unrated" : entry ? "chosen" : card.dataset.level;
  card.className = `card panel ${level}`;
  card.classList.toggle("selected", index === selected);
  card.classList.toggle("stale", Boolean(change && !change.release));
  if (!data.objects[index].place) return;
  find(".tag.edit", card).textContent = describe(change, entry);
  findAll("[data-option]", card).forEach((button, n) => (button.ariaPressed = String(n === choice?.option)));
  findAll(".about", card).forEach((text, n) => (text.hidden = n !== choice?.option));
  findAll(".truth", card).forEach((text) => (text.hidden = Boolean(choice?.turns)));
  findAll("[data-turns]", card).forEach((button) => (button.disabled = !choice));
  find(".reject", card).disabled = Boolean(entry?.reject);
  find(".reset", card).disabled = !entry;
  if (outlined.has(index)) outline(index);
  viewer?.show(index, modelOf(index), getComputedStyle(card).getPropertyValue("--level").trim(), index === selected);
}

function refreshState() {
  const { unsaved, history } = edits;
  const saved = edits.saved.some(Boolean) ? `Saved. ${PLACE}` : "";
  find("#state").textContent = unsaved ? `${unsaved} unsaved ${unsaved > 1 ? "changes" : "change"}.` : saved;
  find("#state").classList.toggle("unsaved", unsaved > 0);
  find("#undo").disabled = !history.length;
}

function select(index) {
  const before = selected;
  selected = index;
  if (data.objects[index].place) outline(index);
  refresh(before);
  refresh(index);
  cards[index].scrollIntoView({ block: "nearest" });
}

function visit(index) {
  select(index);
  if (data.objects[index].place) viewer?.focus(index);
}

function act(index, button) {
  const { option, turns } = button.dataset;
  const choice = edits.choice(index);
  if (option) edits.choose(index, Number(option), 0);
  else if (turns) edits.choose(index, choice.option, choice.turns + Number(turns));
  else if (button.matches(".reject")) edits.reject(index);
  else edits.reset(index);
  refresh(index);
  refreshState();
}

function save() {
  const href = URL.createObjectURL(new Blob([edits.save()], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: "overrides.json" }).click();
  refreshState();
}

function press(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const command = event.ctrlKey || event.metaKey;
  const control = `[data-key="${CSS.escape(key)}"]`;
  const button = find(`#top ${control}, #view ${control}, .selected ${control}`);
  if (command && key === "s") save();
  else if (event.altKey || (command && key !== "z")) return;
  else if (button) button.click();
  else if (cards[selected + STEPS[key]]) visit(selected + STEPS[key]);
  else return;
  event.preventDefault();
}

const inView = new IntersectionObserver((sightings) => {
  for (const { target, isIntersecting } of sightings) {
    if (isIntersecting) setTimeout(outline, 0, cards.indexOf(target));
  }
});
cards.forEach((card, index) => {
  refresh(index);
  inView.observe(card);
  card.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button) act(index, button);
    else if (index !== selected || target.closest("header, .frames")) visit(index);
  });
});
find("#toggles").addEventListener("change", () => viewer?.redraw());
find("#overview").addEventListener("click", () => viewer?.overview());
find("#save").addEventListener("click", save);
find("#undo").addEventListener("click", () => {
  select(edits.undo());
  refreshState();
});
addEventListener("keydown", press);
addEventListener("beforeunload", (event) => edits.unsaved && event.preventDefault());
refreshState();
viewer?.overview();
