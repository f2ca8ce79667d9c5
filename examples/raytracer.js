// Refines a picture of three spheres for two seconds, and prints it.
//
//   jsprof record examples/raytracer.js            on the embedded engine
//   jsprof record -- node examples/raytracer.js    under Node.js
//
// The hot spots differ. An interpreter pays for each new Vector, which an optimizing
// compiler inlines away.
'use strict';

const WIDTH = 72, HEIGHT = 22, SHADES = ' .:-=+*#%@';

class Vector {
  /** @param {number} x @param {number} y @param {number} z */
  constructor(x, y, z) {
    this.x = x;
    this.y = y;
    this.z = z;
  }
  /** @param {Vector} v */
  plus(v) {
    return new Vector(this.x + v.x, this.y + v.y, this.z + v.z);
  }
  /** @param {Vector} v */
  minus(v) {
    return new Vector(this.x - v.x, this.y - v.y, this.z - v.z);
  }
  /** @param {number} k */
  times(k) {
    return new Vector(this.x * k, this.y * k, this.z * k);
  }
  /** @param {Vector} v */
  dot(v) {
    return this.x * v.x + this.y * v.y + this.z * v.z;
  }
  unit() {
    return this.times(1 / Math.sqrt(this.dot(this)));
  }
}

class Sphere {
  /** @param {Vector} centre @param {number} radius @param {number} colour @param {number} mirror */
  constructor(centre, radius, colour, mirror) {
    this.centre = centre;
    this.radius = radius;
    this.colour = colour;
    this.mirror = mirror;
  }
  /** @param {Vector} from @param {Vector} direction */
  distance(from, direction) {
    const offset = this.centre.minus(from);
    const along = offset.dot(direction);
    const inside = this.radius * this.radius - offset.dot(offset) + along * along;
    return inside > 0 && along > 0 ? along - Math.sqrt(inside) : Infinity;
  }
}

const eye = new Vector(0, 1.4, -6);
const sun = new Vector(-0.7, 0.8, -0.6).unit();
const scene = [
  new Sphere(new Vector(0, 1.5, 0.5), 1.5, 1, 0.2),
  new Sphere(new Vector(-2.6, 0.8, -0.4), 0.8, 1, 0.1),
  new Sphere(new Vector(2.7, 1, -0.2), 1, 1, 0.1),
  new Sphere(new Vector(0, -60, 0), 60, 0.3, 0.2),
];

/** @param {Vector} from @param {Vector} direction */
function nearestHit(from, direction) {
  let hit = null;
  for (const sphere of scene) {
    const distance = sphere.distance(from, direction);
    if (distance < (hit?.distance ?? Infinity)) hit = { sphere, distance };
  }
  return hit;
}

/** @param {Vector} point @param {Vector} normal */
function sunlight(point, normal) {
  const facing = normal.dot(sun);
  return facing > 0 && !nearestHit(point, sun) ? facing : 0;
}

/** @param {Vector} from @param {Vector} direction @param {number} bounces @returns {number} */
function trace(from, direction, bounces) {
  const hit = nearestHit(from, direction);
  if (!hit) return 0;
  const point = from.plus(direction.times(hit.distance - 1e-6));
  const normal = point.minus(hit.sphere.centre).unit();
  const light = hit.sphere.colour * (0.15 + 0.85 * sunlight(point, normal));
  if (bounces === 0) return light;
  const reflected = direction.minus(normal.times(2 * direction.dot(normal)));
  return light + hit.sphere.mirror * trace(point, reflected, bounces - 1);
}

/** @param {number[][]} picture */
function refine(picture) {
  for (let row = 0; row < HEIGHT; row++) {
    for (let column = 0; column < WIDTH; column++) {
      const x = (column + Math.random() - WIDTH / 2) / 52, y = (HEIGHT / 2.6 - row - Math.random()) / 26;
      picture[row][column] += trace(eye, new Vector(x, y, 1).unit(), 2);
    }
  }
}

function main() {
  const picture = Array.from({ length: HEIGHT }, () => Array.from({ length: WIDTH }, () => 0));
  let passes = 0;
  for (const end = Date.now() + 2000; Date.now() < end; passes++) refine(picture);
  for (const row of picture) {
    console.log(row.map((sum) => SHADES[Math.min(SHADES.length - 1, Math.floor((sum / passes) * SHADES.length))]).join(''));
  }
  console.log(`${passes} rays for each character`);
}

main();
