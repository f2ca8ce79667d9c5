// The timeline's tracks of readings, such as memory and the event loop's delay.
import { figures } from './boxes.js';
import { solid } from './colors.js';
import { el, hideTooltip, showTooltip, surface } from './dom.js';
import { profile } from './profile.js';
import { instant, measured } from './units.js';

/** @import { Counter } from './answers.js' */

/**
 * @typedef {object} Lane
 * @property {number} width
 * @property {(pointer: MouseEvent) => number} timeAt
 * @property {(press: PointerEvent) => void} onPress
 */

const height = 16;

/**
 * @param {Counter} counter
 * @param {Lane} lane
 */
export function counterRow({ name, unit, values }, { width, timeAt, onPress }) {
  const describe = (/** @type {number} */ time) => {
    const value = values[Math.min(values.length - 1, Math.floor((time / profile.duration) * values.length))];
    return [el('strong', {}, name), figures(['At', instant(time, profile.duration / width)], value >= 0 && ['Value', measured(value, unit)])];
  };
  const canvas = el('canvas', {
    onpointerdown: (press) => onPress(press),
    onpointermove: (pointer) => pointer.buttons || showTooltip(pointer, describe(timeAt(pointer))),
    onpointerleave: hideTooltip,
  });
  const [context, highest] = [surface(canvas, width, height), Math.max(0, ...values)];
  const full = unit === 'percent' ? Math.max(100, highest) : highest;
  const edge = (/** @type {number} */ column) => Math.round((column * width) / values.length);
  context.fillStyle = solid({ hue: unit === 'bytes' ? 185 : 22, vivid: 0.7 });
  values.forEach((value, column) => value > 0 && context.fillRect(edge(column), height, edge(column + 1) - edge(column), (-height * value) / full));
  const peak = measured(highest, unit);
  return el('div', 'track counter', el('span', { title: `${name}: at most ${peak}` }, el('span', 'name', name), el('span', 'share', `≤ ${peak}`)), canvas);
}
