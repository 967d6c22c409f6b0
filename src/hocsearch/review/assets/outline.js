const NEAREST = 0.05; // metres in front of the camera at which triangles are cut
const OUTLINE = { color: "#ffe600", pixels: 3, oversampling: 2 };

/**
 * Draws a model's outline on the canvas over a close-up of `side` pixels.
 * `pixelFromUnit` takes the geometry's vertices to (x z, y z, z).
 */
function drawOutline(canvas, side, geometry, pixelFromUnit) {
  const { attributes: { position }, index } = geometry;
  const points = Array.from({ length: position.count }, (_, n) =>
    new THREE.Vector3().fromBufferAttribute(position, n).applyMatrix4(pixelFromUnit));
  canvas.width = canvas.height = side * OUTLINE.oversampling;
  const mask = new OffscreenCanvas(canvas.width, canvas.height);
  const pen = mask.getContext("2d", { willReadFrequently: true }); // A CPU fills small paths faster.
  pen.scale(OUTLINE.oversampling, OUTLINE.oversampling);
  pen.fillStyle = OUTLINE.color;
  for (let at = 0; at < index.count; at += 3) {
    const polygon = [];
    for (let corner = 0; corner < 3; corner++) {
      const [a, b] = [corner, (corner + 1) % 3].map((k) => points[index.array[at + k]]);
      if (a.z > NEAREST) polygon.push(a);
      if (a.z > NEAREST !== b.z > NEAREST) polygon.push(a.clone().lerp(b, (NEAREST - a.z) / (b.z - a.z)));
    }
    pen.beginPath();
    for (const { x, y, z } of polygon) pen.lineTo(x / z + 0.5, y / z + 0.5);
    pen.fill();
  }
  for (let n = 0; n < 4; n++) { // closes the faint seams between triangles
    pen.resetTransform();
    pen.drawImage(mask, 0, 0);
  }
  const context = canvas.getContext("2d", { willReadFrequently: true });
  for (let angle = 0; angle < 6; angle += Math.PI / 4) {
    context.drawImage(mask, Math.round(OUTLINE.pixels * Math.cos(angle)), Math.round(OUTLINE.pixels * Math.sin(angle)));
  }
  context.globalCompositeOperation = "destination-out";
  context.drawImage(mask, 0, 0);
}
