import { spinFor } from "./spin.ts";

type Task<T> = (input: T) => number;

/** This class comment must not name a class { */
export class Polygon<T> {
  sides: number;
  measure: Task<number> = (scale) => spinFor(scale) + 1;

  constructor(sides: number) {
    this.sides = spinFor(sides);
  }

  get perimeter(): number {
    return spinFor(1) + 1;
  }

  static async fromParts<U extends { length: number }>(parts: U) {
    return spinFor(parts.length) + 1;
  }

  #secretArea(): number {
    return spinFor(1) + 1;
  }

  area(_unit?: T): number {
    return this.#secretArea() + 1;
  }
}

export const typedArrow: Task<{ size: number }> = ({ size }): number => spinFor(size) + 1;

export const asyncArrow = async (size: number) => spinFor(size) + 1;

export const handlers = {
  onShorthand(size: number) {
    return spinFor(size) + 1;
  },
  onProperty: function (size: number) {
    return spinFor(size) + 1;
  },
  "on-quoted": (size: number) => spinFor(size) + 1,
};

export function* generateSizes(size: number): Generator<number> {
  yield spinFor(size) + 1;
}
