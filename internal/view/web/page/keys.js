// What a key means, whatever the keyboard's layout and the state of Caps Lock.

/** @type {Record<string, string>} */
const punctuation = { BracketLeft: '[', BracketRight: ']', Comma: ',', Period: '.', Slash: '/' };

/**
 * A key counts as its character or, if that is not a Latin one, as what a US keyboard has in its place.
 * @param {KeyboardEvent} event
 * @returns {string} empty for a shortcut of the browser's
 */
function keyOf(event) {
  const { key, code, shiftKey, altKey, ctrlKey, metaKey } = event;
  // Many layouts have their brackets under AltGr, which Windows gives as Ctrl-Alt and macOS as Option.
  if (altKey) return '[]'.includes(key) && !metaKey ? key : '';
  if (ctrlKey || metaKey) return '';
  const [, place = punctuation[code]] = /^(?:Key|Digit)(.)$/.exec(code) ?? [];
  // A French keyboard needs Shift for its digits.
  const isDigit = code.startsWith('Digit') && !shiftKey && !event.getModifierState('AltGraph');
  const meant = place && (isDigit || key === 'Dead' || key.charCodeAt(0) > 127) ? place : key;
  return meant.length === 1 ? meant.toLowerCase() : meant;
}

/** @typedef {Record<string, (event: KeyboardEvent) => unknown>} Keys */

/**
 * Returns a listener that does what a key is bound to.
 * @param {Keys} keys
 */
export const bind = (keys) => (/** @type {KeyboardEvent} */ event) => {
  const key = keyOf(event);
  if (event.defaultPrevented || event.isComposing || !Object.hasOwn(keys, key)) return;
  event.preventDefault();
  keys[key](event);
};
