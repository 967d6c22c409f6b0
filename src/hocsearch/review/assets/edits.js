/**
 * The user's changes, one per object, on top of the overrides that were in force:
 * null (none), {option, turns}, {reject: true}, or {release: true}, which drops an earlier override.
 */
class Edits {
  constructor(data) {
    this.data = data;
    this.key = `${data.key} ${document.lastModified}`; // A page that was written anew starts afresh.
    const none = data.objects.map(() => null);
    Object.assign(this, { changes: none, saved: none, history: [] });
    try {
      // A page that is opened again before the next run goes on where it was left.
      Object.assign(this, JSON.parse(localStorage.getItem(this.key)));
    } catch {
      // Storage is switched off. The warning on closing remains.
    }
  }

  /** The model that an object has now, as {option, turns}, or null. */
  choice(index) {
    const change = this.changes[index];
    if (change && !change.release) return change.reject ? null : change;
    return this.data.objects[index].placed ? { option: 0, turns: 0 } : null;
  }

  /** The object's entry in the file, or null. */
  entry(index) {
    const change = this.changes[index];
    const { entry, note, place, options } = this.data.objects[index];
    if (!change) return this.data.file.overrides[entry] ?? null;
    if (change.release) return null;
    if (change.reject) return { note, ...place, reject: true };
    const { model, turned } = options[change.option];
    return { note, ...place, model, scan_from_model: turned[change.turns] };
  }

  choose(index, option, turns) {
    const asFound = this.data.objects[index].placed && option === 0 && turns % 4 === 0;
    this.set(index, asFound ? null : { option, turns: turns % 4 });
  }

  reject(index) {
    this.set(index, { reject: true });
  }

  reset(index) {
    this.set(index, this.data.objects[index].entry === null ? null : { release: true });
  }

  set(index, change) {
    if (JSON.stringify(change) === JSON.stringify(this.changes[index])) return;
    this.history.push([index, this.changes[index]]);
    this.changes = this.changes.with(index, change);
    this.remember();
  }

  /** Takes back the last change, and returns its object. */
  undo() {
    const [index, before] = this.history.pop();
    this.changes = this.changes.with(index, before);
    this.remember();
    return index;
  }

  get unsaved() {
    const differs = (change, index) => JSON.stringify(change) !== JSON.stringify(this.saved[index]);
    return this.changes.filter(differs).length;
  }

  /** The text of overrides.json, an entry a line. Earlier entries that match no object stay. */
  save() {
    const { file, objects } = this.data;
    const entries = [
      ...file.overrides.filter((_, n) => !objects.some((object) => object.entry === n)),
      ...objects.map((_, index) => this.entry(index)).filter(Boolean),
    ];
    this.saved = this.changes;
    this.remember();
    const lines = entries.map((entry) => `\n ${JSON.stringify(entry)}`);
    return `{"format": ${file.format}, "scene": ${JSON.stringify(file.scene)}, "overrides": [${lines}\n]}\n`;
  }

  remember() {
    const { changes, saved, history } = this;
    try {
      localStorage.setItem(this.key, JSON.stringify({ changes, saved, history }));
    } catch {
      // As above.
    }
  }
}
