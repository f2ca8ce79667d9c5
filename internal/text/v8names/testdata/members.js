// Prints the name of every method that the global objects have.
const seen = new Set(), methods = new Set();
/** @param {unknown} object */
function visit(object) {
  if (Object(object) !== object || seen.has(object)) return;
  seen.add(object);
  visit(Object.getPrototypeOf(object));
  for (const key of Reflect.ownKeys(/** @type {object} */ (object))) {
    const { value } = Object.getOwnPropertyDescriptor(object, key) ?? {};
    const name = typeof key === "symbol" ? String(key.description).replace("Symbol.", "") : key;
    if (typeof value === "function") methods.add(name);
    visit(value);
  }
}
visit(require("node:vm").runInNewContext("[globalThis, [].keys(), (function* () {})(), (async function* () {})()]"));
console.log(JSON.stringify({ methods: [...methods] }));
