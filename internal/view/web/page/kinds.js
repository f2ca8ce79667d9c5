// What the kinds of event are called, and their colours.
import { grey } from './colors.js';

/** @type {Record<string, {name: string, tint: import('./colors.js').Tint}>} */
const kinds = {
  event: { name: 'Event', tint: { hue: 240, vivid: 1 } },
  gc: { name: 'Garbage collection', tint: { hue: 55, vivid: 1 } },
  deopt: { name: 'Deoptimization', tint: { hue: 330, vivid: 1.3 } },
  'opt-disabled': { name: 'Optimization disabled', tint: { hue: 300, vivid: 1 } },
  stall: { name: 'Stall', tint: { hue: 22, vivid: 1.4 } },
  lost: { name: 'Lost samples', tint: grey },
  pause: { name: 'Recording paused', tint: grey },
  profile: { name: 'Titled profile', tint: { hue: 165, vivid: 1 } },
  user: { name: 'User timing', tint: { hue: 200, vivid: 1 } },
};

/** @param {{kind: string}} event */
export const eventKind = (event) => kinds[event.kind] ?? kinds.event;

/** @param {import('./answers.js').Event} event */
export const eventTitle = (event) => [event.kind !== 'event' && eventKind(event).name, event.name].filter(Boolean).join(': ');
