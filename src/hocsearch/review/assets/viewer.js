const FIELD_OF_VIEW = 40; // degrees
const FLIGHT = 350; // milliseconds that the camera takes to a new place
const STILL = 400; // milliseconds without a change, after which the view is drawn finely
const FINE = 2; // pixel ratio of that drawing. Smoothing every frame would be slow without a GPU.
const CLICK = 5; // pixels that the pointer may move in a click

/** A Matrix4 from three or four rows. */
function matrixOf(rows) {
  return new THREE.Matrix4().set(...[...rows, [0, 0, 0, 1]].slice(0, 4).flat());
}

/** The 3D view, with Z up. It draws only when something has changed. */
class Viewer {
  /** `scan` holds typed arrays, `toggles` the checkboxes by name. `onPick` gets an object's index. */
  constructor(canvas, scan, objects, toggles, onPick) {
    Object.assign(this, { canvas, scan, objects, toggles });
    THREE.ColorManagement.enabled = false; // Scans' colours are shown as they are stored.
    this.renderer = new THREE.WebGLRenderer({ canvas, alpha: true });
    this.renderer.outputColorSpace = THREE.LinearSRGBColorSpace;

    const [low, high] = scan.bounds.map((corner) => new THREE.Vector3(...corner));
    this.middle = low.clone().lerp(high, 0.5).setZ(low.z + 0.1 * (high.z - low.z));
    this.radius = low.distanceTo(high) / 2;
    this.camera = new THREE.PerspectiveCamera(FIELD_OF_VIEW, 1, 0.05, 50 * this.radius);
    this.camera.up.set(0, 0, 1);
    const light = new THREE.DirectionalLight(0xffffff, 0.55 * Math.PI);
    light.position.set(-0.4, 0.6, 0.7);
    this.camera.add(light, light.target);
    this.scene = new THREE.Scene().add(this.camera, new THREE.AmbientLight(0xffffff, 0.6 * Math.PI));
    this.controls = new THREE.OrbitControls(this.camera, canvas);
    this.controls.zoomToCursor = true;
    this.controls.addEventListener("change", () => this.redraw());
    this.controls.addEventListener("start", () => (this.flight = null));

    const side = THREE.DoubleSide;
    const geometry = new THREE.BufferGeometry()
      .setAttribute("position", new THREE.BufferAttribute(scan.vertices, 3))
      .setAttribute("color", new THREE.BufferAttribute(scan.colors, 3, true))
      .setIndex(new THREE.BufferAttribute(scan.faces.slice(), 1));
    this.room = new THREE.Mesh(geometry, new THREE.MeshBasicMaterial({ side, vertexColors: true }));
    this.scene.add(this.room);
    const cube = new THREE.BoxGeometry();
    const edges = new THREE.EdgesGeometry(cube);
    this.items = objects.map(({ place }, index) => {
      // Without a model, `solid` is the object's box: unseen, but there to be clicked.
      const solid = new THREE.Mesh(cube, new THREE.MeshLambertMaterial({ side, flatShading: true }));
      const frame = new THREE.LineSegments(edges, new THREE.LineBasicMaterial({ depthTest: false }));
      solid.matrixAutoUpdate = frame.matrixAutoUpdate = false;
      solid.userData.index = index;
      frame.renderOrder = 1;
      if (place) this.scene.add(solid, frame);
      return { solid, frame, cube, placed: false };
    });

    let pressed;
    canvas.addEventListener("pointerdown", (event) => (pressed = event));
    canvas.addEventListener("click", (event) => {
      const index = this.objectAt(event);
      if (index !== undefined && Math.hypot(event.x - pressed.x, event.y - pressed.y) < CLICK) onPick(index);
    });
    addEventListener("resize", () => this.redraw());
  }

  /** Shows `model`, {geometry, pose} or null, as an object. */
  show(index, model, color, selected) {
    const item = this.items[index];
    item.placed = Boolean(model);
    item.selected = selected;
    item.solid.geometry = model?.geometry ?? item.cube;
    item.solid.material.color.set(color);
    item.solid.material.emissive.set(selected ? 0x282828 : 0);
    item.frame.material.color.set(selected ? 0xffe600 : 0xffffff);
    for (const part of [item.solid, item.frame]) {
      part.matrix.copy(model?.pose ?? matrixOf(this.objects[index].box));
      part.matrixWorldNeedsUpdate = true;
    }
    this.redraw();
  }

  overview() {
    this.fly(this.middle, this.scan.yaw - Math.PI / 3, 0.95 * this.radius);
  }

  focus(index) {
    const box = matrixOf(this.objects[index].box);
    const diagonal = new THREE.Vector3().setFromMatrixScale(box).length();
    this.fly(new THREE.Vector3().setFromMatrixPosition(box), this.objects[index].bearing, 0.4 + 0.7 * diagonal);
  }

  /** Looks at a sphere from 45 degrees above. */
  fly(center, bearing, radius) {
    const narrower = Math.min(1, this.canvas.clientWidth / this.canvas.clientHeight);
    const distance = radius / (Math.tan((FIELD_OF_VIEW * Math.PI) / 360) * narrower);
    const eye = new THREE.Vector3(Math.cos(bearing), Math.sin(bearing), 1).setLength(distance).add(center);
    const from = [this.camera.position.clone(), this.controls.target.clone()];
    this.flight = { from, to: [eye, center], start: this.drawn ? performance.now() : -Infinity };
    this.redraw();
  }

  objectAt({ offsetX, offsetY }) {
    const { clientWidth, clientHeight } = this.canvas;
    const ray = new THREE.Raycaster();
    ray.setFromCamera(new THREE.Vector2((2 * offsetX) / clientWidth - 1, 1 - (2 * offsetY) / clientHeight), this.camera);
    const hits = ray.intersectObjects(this.items.map(({ solid }) => solid).filter(({ parent }) => parent));
    return (hits.find(({ object }) => object.visible) ?? hits[0])?.object.userData.index;
  }

  redraw() {
    clearTimeout(this.refinement);
    this.request ??= requestAnimationFrame(() => {
      this.advance();
      this.request = null;
      this.draw(Math.min(devicePixelRatio, FINE));
      if (this.flight) this.redraw();
      else this.refinement = setTimeout(() => this.draw(FINE), STILL);
    });
  }

  advance() {
    if (!this.flight) return;
    const { from, to, start } = this.flight;
    const time = Math.min((performance.now() - start) / FLIGHT, 1);
    [this.camera.position, this.controls.target].forEach((point, n) =>
      point.lerpVectors(from[n], to[n], time * time * (3 - 2 * time)));
    this.controls.update();
    if (time === 1) this.flight = null;
  }

  draw(ratio) {
    const { canvas, camera, toggles } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * ratio));
    if (width !== canvas.width || height !== canvas.height) {
      this.renderer.setSize(width, height, false);
      camera.aspect = width / height;
      camera.updateProjectionMatrix();
    }
    this.room.visible = toggles.scan.checked;
    for (const { solid, frame, placed, selected } of this.items) {
      solid.visible = placed && toggles.models.checked;
      frame.visible = selected || (!placed && toggles.models.checked);
    }
    this.trimScan();
    this.renderer.render(this.scene, camera);
    this.drawn = canvas.dataset.drawn = true;
  }

  /** Leaves out the faces that the cut-away removes from this side, and those of replaced objects. */
  trimScan() {
    const { faces, open, owner, yaw } = this.scan;
    const { x, y } = this.camera.position.clone().sub(this.controls.target);
    const quadrant = Math.floor((Math.atan2(y, x) - yaw) / (Math.PI / 2)) & 3;
    const needed = this.toggles.cut.checked ? 1 << quadrant : 0;
    const hidden = this.items.map(({ solid }) => solid.visible && !this.toggles.overlay.checked);
    const state = `${needed} ${hidden}`;
    if (state === this.trimmed) return;
    this.trimmed = state;
    const { geometry } = this.room;
    let count = 0;
    for (let face = 0; face < open.length; face++) {
      const object = owner[faces[3 * face]];
      if ((open[face] & needed) !== needed || (object >= 0 && hidden[object])) continue;
      for (let corner = 0; corner < 3; corner++) geometry.index.array[count++] = faces[3 * face + corner];
    }
    geometry.index.needsUpdate = true;
    geometry.setDrawRange(0, count);
  }
}
