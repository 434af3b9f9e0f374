/** Backslash escapes and character references. A name that is not listed here stays as it was written. */

export const ESCAPE = /\\[!-/:-@[-`{-~]|&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z][a-zA-Z\d]{1,30});/;
const ESCAPES = new RegExp(ESCAPE, "g");

/** The names of the characters from U+00A0 on. */
const LATIN = `nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg plusmn sup2
  sup3 acute micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest Agrave Aacute Acirc Atilde Auml
  Aring AElig Ccedil Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml
  times Oslash Ugrave Uacute Ucirc Uuml Yacute THORN szlig agrave aacute acirc atilde auml aring aelig ccedil
  egrave eacute ecirc euml igrave iacute icirc iuml eth ntilde ograve oacute ocirc otilde ouml divide oslash
  ugrave uacute ucirc uuml yacute thorn yuml`;
/** Likewise from U+03B1. */
const GREEK = `alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigmaf sigma
  tau upsilon phi chi psi omega`;
const OTHERS = `amp & lt < gt > quot " apos ' ndash – mdash — hellip … lsquo ‘ rsquo ’ sbquo ‚ ldquo “ rdquo ” bdquo „
  lsaquo ‹ rsaquo › bull • dagger † Dagger ‡ permil ‰ prime ′ Prime ″ euro € trade ™ larr ← uarr ↑ rarr → darr ↓
  harr ↔ crarr ↵ lArr ⇐ uArr ⇑ rArr ⇒ dArr ⇓ hArr ⇔ forall ∀ part ∂ exist ∃ empty ∅ nabla ∇ isin ∈ notin ∉ ni ∋
  prod ∏ sum ∑ minus − radic √ prop ∝ infin ∞ ang ∠ and ∧ or ∨ cap ∩ cup ∪ int ∫ there4 ∴ sim ∼ cong ≅ asymp ≈
  approx ≈ ne ≠ equiv ≡ le ≤ leq ≤ ge ≥ geq ≥ sub ⊂ sup ⊃ sube ⊆ supe ⊇ oplus ⊕ otimes ⊗ perp ⊥ sdot ⋅ lang ⟨ rang ⟩
  loz ◊ spades ♠ clubs ♣ hearts ♥ diams ♦ check ✓ cross ✗ star ☆ starf ★ OElig Œ oelig œ Scaron Š scaron š Yuml Ÿ
  vert | ast * lowbar _ grave \` num # dollar $ percnt % lbrack [ rbrack ] lbrace { rbrace } lpar ( rpar ) sol /
  bsol \\ colon : commat @ plus + equals =`;

/** @type {(table: string) => [string, string][]} From "name value name value ...". */
export const pairs = (table) => [...table.matchAll(/(\S+) (\S+)/g)].map(([, name, value]) => [name, value]);

/** @type {(names: string, first: number) => [string, string][]} */
const sequence = (names, first) =>
  names.split(/\s+/).map((name, i) => [name, String.fromCharCode(first + i)]);

export const GREEK_LETTERS = new Map(
  sequence(GREEK, 0x3b1).flatMap(([name, letter]) => [
    [name, letter],
    [name[0].toUpperCase() + name.slice(1), letter.toUpperCase()],
  ]),
);
const NAMED = new Map([
  ...sequence(LATIN, 0xa0),
  ...sequence("ensp emsp", 0x2002),
  ...sequence("thinsp hairsp ZeroWidthSpace zwnj zwj lrm rlm", 0x2009),
  ...GREEK_LETTERS,
  ...pairs(OTHERS),
]);

/** @param {string} text */
export function unescaped(text) {
  return text.replace(ESCAPES, (source) => {
    if (source[0] === "\\") return source[1];
    if (source[1] !== "#") return NAMED.get(source.slice(1, -1)) ?? source;
    const code = Number(source.slice(2, -1).replace(/^x/i, "0x"));
    const isValid = code > 0 && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    return isValid ? String.fromCodePoint(code) : "\uFFFD";
  });
}
