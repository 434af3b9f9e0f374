/** Which addresses from a model or a tool the page may use. */

/**
 * @param {string} address
 * @returns {string | undefined}
 */
export function linkTarget(address) {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  return url && ["http:", "https:", "mailto:"].includes(url.protocol) ? url.href : undefined;
}

/**
 * Loading an image tells its host whatever the address holds, so only listed hosts are asked.
 * @param {string} address
 * @param {string[]} hosts
 */
export function imageAllowed(address, hosts) {
  if (/^data:image\/(png|jpeg|gif|webp|avif);base64,/i.test(address)) return true;
  if (!linkTarget(address)) return false;
  const { host } = new URL(address);
  return hosts.some((allowed) =>
    allowed.startsWith("*.") ? host.endsWith(allowed.slice(1)) : host === allowed,
  );
}

/** Scripts that put no space between an address and the next word. */
export const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー]/u;
const MAX_ADDRESS_LENGTH = 8192;
const OPENERS = new Map([
  [")", "("],
  ["]", "["],
]);

/**
 * The address that starts at `from` in running text, without the sentence around it.
 * @param {string} text
 * @param {number} from
 */
export function addressAt(text, from) {
  const candidate = text.slice(from, from + MAX_ADDRESS_LENGTH);
  /** @type {string[]} */
  const brackets = [];
  let address = "";
  let word = "";
  for (const character of candidate) {
    if (!/[\p{L}\p{N}\p{M}!#-/:;=?@[\]_{|}~^]/u.test(character)) break;
    if (character === "*" && candidate[address.length + 1] === "*") break;
    if (OPENERS.has(character) && brackets.pop() !== OPENERS.get(character)) break;
    if (character === "(" || character === "[") brackets.push(character);
    // "/wiki/北京" and "/wiki/2008年" go on, but "/docs然后" is an address and then a sentence.
    if (UNSPACED.test(character) && /^[a-z\d]*[a-z]\d*$|[.,;!)]$/i.test(word)) break;
    word = /[/=#?&_:(-]/.test(character) ? "" : (word + character).slice(-32);
    address += character;
  }
  let end = address.length;
  while (end && ".,;:!?*_~'|([".includes(address[end - 1])) end -= 1;
  return address.slice(0, end);
}
