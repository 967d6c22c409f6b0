#!/usr/bin/env bash
# Rebuilds the part of three.js that every report.html embeds. It needs Node.js and npm.
set -euo pipefail
THREE=0.188.0
ESBUILD=0.28.2
vendor=$(cd "$(dirname "$0")/../src/hocsearch/review/assets/vendor" && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

npm install --silent --ignore-scripts --prefix . "three@$THREE" "esbuild@$ESBUILD"
cat > entry.js <<'JS'
export {
  AmbientLight, BoxGeometry, BufferAttribute, BufferGeometry, Color, ColorManagement,
  DirectionalLight, DoubleSide, EdgesGeometry, LinearSRGBColorSpace, LineBasicMaterial,
  LineSegments, Matrix4, Mesh, MeshBasicMaterial, MeshLambertMaterial, PerspectiveCamera,
  Raycaster, Scene, Vector2, Vector3, WebGLRenderer,
} from "three";
export { OrbitControls } from "three/addons/controls/OrbitControls.js";
JS
npx esbuild entry.js --bundle --minify --global-name=THREE --legal-comments=none \
    --banner:js="/* three.js $THREE
$(cat node_modules/three/LICENSE) */" --outfile="$vendor/three.min.js"
cp node_modules/three/LICENSE "$vendor/LICENSE"
