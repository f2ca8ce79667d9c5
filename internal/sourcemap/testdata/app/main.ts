import { Polygon, asyncArrow, generateSizes, handlers, typedArrow } from "./shapes.ts";
import { spinFor } from "./spin.ts";

function /* 𝒳 */ declaredOnce(size: number) {
  return spinFor(size) + 1;
}

const expressionOnce = function (size: number) {
  return spinFor(size) + 1;
};

async function runEverything() {
  const polygon = new Polygon<string>(1);
  let total = polygon.perimeter + polygon.area() + polygon.measure(1);
  total += await Polygon.fromParts("a");
  total += typedArrow({ size: 1 }) + (await asyncArrow(1));
  total += handlers.onShorthand(1) + handlers.onProperty(1) + handlers["on-quoted"](1);
  total += [1].map(declaredOnce)[0] + [1].map(expressionOnce)[0];
  total += [1].map((size) => spinFor(size) + 1)[0];
  for (const size of generateSizes(1)) total += size;
  return total;
}

spinFor(1);
runEverything().then((total) => console.log(total > 0));
