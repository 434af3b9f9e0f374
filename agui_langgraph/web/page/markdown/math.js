/**
 * TeX as MathML, which browsers draw by themselves. It knows the commands of everyday formulas.
 * A formula with any other is shown as its source, whole.
 */
/** @import { Branch, Tree } from "./tree.js" */
import { GREEK_LETTERS, pairs } from "./entities.js";
import { node } from "./tree.js";

export const INLINE_MATH = new RegExp(
  [
    /\\\((?:[^\\]|\\[^()]){1,2000}\\\)/,
    // Without a sign of math in it, this is a pair of escaped brackets, as in \[1\].
    /\\\[(?=[^\]]{0,2000}?(?:[=^_+<>]|\\[a-zA-Z]))(?:[^\\]|\\[^[\]]){1,2000}\\\]/,
    /\$\$[^$`]{1,2000}\$\$/,
    // Not "$5 or $6", nor "$HOME/$USER".
    /(?<![\w$])\$(?![\s$]|[\d.,]+ \w)[^$`\n]{1,500}(?<![\s\\(/-])\$(?![\w${(])/,
  ]
    .map(({ source }) => source)
    .join("|"),
);

const LETTERS = new Map([
  ...GREEK_LETTERS,
  ...pairs(
    "epsilon ϵ varepsilon ε phi ϕ varphi φ vartheta ϑ infty ∞ partial ∂ nabla ∇ emptyset ∅ ell ℓ hbar ℏ",
  ),
]);
const OPERATORS = new Map(
  pairs(`times × cdot ⋅ div ÷ pm ± mp ∓ ast ∗ circ ∘ le ≤ leq ≤ ge ≥ geq ≥ ne ≠ neq ≠ ll ≪ gg ≫ lt < gt > approx ≈
    equiv ≡ sim ∼ simeq ≃ cong ≅ propto ∝ to → rightarrow → leftarrow ← gets ← leftrightarrow ↔ Rightarrow ⇒
    Leftarrow ⇐ Leftrightarrow ⇔ implies ⟹ iff ⟺ mapsto ↦ in ∈ notin ∉ subset ⊂ subseteq ⊆ supset ⊃ supseteq ⊇
    cup ∪ cap ∩ setminus ∖ forall ∀ exists ∃ neg ¬ land ∧ wedge ∧ lor ∨ vee ∨ oplus ⊕ otimes ⊗ odot ⊙ perp ⊥ top ⊤
    parallel ∥ mid ∣ angle ∠ ldots … dots … cdots ⋯ vdots ⋮ ddots ⋱ prime ′ langle ⟨ rangle ⟩ lfloor ⌊ rfloor ⌋
    lceil ⌈ rceil ⌉ vert | lvert | rvert | Vert ‖ lVert ‖ rVert ‖ | ‖ { { } } % % $ $ # # & & _ _ therefore ∴
    sum ∑ prod ∏ bigcup ⋃ bigcap ⋂ int ∫ iint ∬ oint ∮`),
);
const FUNCTIONS = /^((arc)?(sin|cos|tan)h?|cot|sec|csc|log|lg|ln|exp|det|dim|gcd|deg|arg|ker|Pr|b?mod)$/;
/** What has its limits below and above in a formula on a line of its own. */
const TAKES_LIMITS = /^([∑∏⋃⋂]|lim|min|max|sup|inf)$/;
const ACCENTS = new Map(pairs("hat ^ widehat ^ bar ‾ overline ‾ vec → dot ˙ ddot ¨ tilde ~"));
const SPACES = new Map([...pairs(", 0.17em : 0.22em ; 0.28em ! 0em quad 1em qquad 2em"), [" ", "0.25em"]]);
/** The brackets of each environment. */
const TABLES = new Map([
  ...pairs("pmatrix () bmatrix [] vmatrix || cases {"),
  ["matrix", ""],
  ["aligned", ""],
  ["align", ""],
  ["align*", ""],
]);
const DOUBLE_STRUCK = new Map(pairs("C ℂ E 𝔼 N ℕ P ℙ Q ℚ R ℝ Z ℤ"));
const IGNORED = /^(displaystyle|limits|[bB]igg?[lr]?)$/;
const TOKEN = /\\[a-zA-Z]+|\\[^]|\s+|[^]/gu;
const MAX_DEPTH = 32;

/** @type {(source: string) => Tree} The source with its delimiters. */
export function math(source) {
  const [, opening, tex] = /^(\$\$?|\\[[(])([^]*)(?:\\[\])]|(?<!\$)\$\$?)\s*$/.exec(source) ?? [];
  const isBlock = /^(\$\$|\\\[)/.test(source);
  const attributes = { class: isBlock ? "math display" : "math" };
  try {
    if (!opening) throw new SyntaxError("The formula is not closed.");
    const annotation = node("annotation", [tex.trim()], { encoding: "application/x-tex" });
    const content = node("semantics", [new TexParser(tex).parse(), annotation]);
    return node("span", [node("math", [content], { display: isBlock ? "block" : "inline" })], attributes);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return node("span", [source], attributes);
  }
}

class TexParser {
  /** @type {string[]} The next one last. */
  #tokens;
  #depth = 0;

  /** @param {string} tex */
  constructor(tex) {
    this.#tokens = [...(tex.match(TOKEN) ?? [])].reverse();
  }

  parse() {
    return this.#rowUpTo("");
  }

  /** The next token that is not a space, or "" at the end. */
  #peek() {
    if (/^\s/.test(this.#tokens.at(-1) ?? "")) this.#tokens.pop();
    return this.#tokens.at(-1) ?? "";
  }

  #next() {
    const token = this.#peek();
    this.#tokens.pop();
    return token;
  }

  /** @param {string[]} ends One of them is left as the next token. */
  #row(...ends) {
    const children = [];
    while (!ends.includes(this.#peek())) children.push(this.#scripted());
    return node("mrow", children);
  }

  /** @param {string} end */
  #rowUpTo(end) {
    const row = this.#row(end);
    this.#next();
    return row;
  }

  /** An atom, with its subscript and superscript. */
  #scripted() {
    const base = /^[\^_]$/.test(this.#peek()) ? node("mrow") : this.#atom(true);
    /** @type {Record<string, Branch>} */
    const scripts = {};
    if (this.#peek() === "\\limits") this.#next();
    while (/^[\^_]$/.test(this.#peek()) && !scripts[this.#peek()]) scripts[this.#next()] = this.#atom();
    const { _: below, "^": above } = scripts;
    if (!below && !above) return base;
    const hasLimits = base.tag === "mo" && TAKES_LIMITS.test(String(base.children[0]));
    const tags = hasLimits ? ["munder", "mover", "munderover"] : ["msub", "msup", "msubsup"];
    return node(tags[below && above ? 2 : below ? 0 : 1], [base, below, above].filter(Boolean));
  }

  /** @type {(takesAllDigits?: boolean) => Branch} In \frac12 and x^23, an argument is one digit. */
  #atom(takesAllDigits = false) {
    let token = this.#next();
    if (!token || "}&^_".includes(token) || (this.#depth += 1) > MAX_DEPTH) throw new SyntaxError(token);
    while (takesAllDigits && /^\d/.test(token) && /^[\d.]$/.test(this.#tokens.at(-1) ?? ""))
      token += this.#tokens.pop();
    let atom;
    if (token === "{") atom = this.#rowUpTo("}");
    else if (token[0] === "\\") atom = this.#command(token.slice(1));
    else if (/^\d/.test(token)) atom = node("mn", [token]);
    else atom = /\p{L}/u.test(token) ? node("mi", [token]) : operator({ "-": "−", "'": "′" }[token] ?? token);
    this.#depth -= 1;
    return atom;
  }

  /** @type {(name: string) => Branch} */
  #command(name) {
    let found;
    if ((found = LETTERS.get(name)))
      return node("mi", [found], /^[A-Z]/.test(name) ? { mathvariant: "normal" } : {});
    if ((found = OPERATORS.get(name))) return operator(found);
    if ((found = SPACES.get(name))) return node("mspace", [], { width: found });
    if ((found = ACCENTS.get(name)))
      return node("mover", [this.#atom(), node("mo", [found])], { accent: "true" });
    if (FUNCTIONS.test(name) || TAKES_LIMITS.test(name)) return namedOperator(name.replace("bmod", "mod"));
    if (IGNORED.test(name)) return node("mrow");
    if (/^[dt]?frac$/.test(name)) return node("mfrac", [this.#atom(), this.#atom()]);
    switch (name) {
      case "binom":
        return fenced("(", node("mfrac", [this.#atom(), this.#atom()], { linethickness: "0" }), ")");
      case "sqrt": {
        const index = this.#peek() === "[" && this.#next() && this.#rowUpTo("]");
        return index ? node("mroot", [this.#atom(), index]) : node("msqrt", [this.#atom()]);
      }
      case "text":
        return node("mtext", [this.#literal().replaceAll(" ", "\u00A0")]);
      case "operatorname":
        return namedOperator(this.#literal());
      case "mathrm":
        return node("mi", [this.#literal()], { mathvariant: "normal" });
      case "mathbb":
        if ((found = DOUBLE_STRUCK.get(this.#literal()))) return node("mi", [found]);
        break;
      case "mathbf":
      case "boldsymbol":
        return { ...node("mrow", [this.#atom()]), style: "font-weight: bold" };
      case "boxed":
        return { ...node("mrow", [this.#atom()]), style: "border: 1px solid; padding: 0.2em" };
      case "left":
        return fenced(this.#bracket(), this.#rowUpTo("\\right"), this.#bracket());
      case "begin":
        return this.#table();
    }
    throw new SyntaxError(name);
  }

  /** An argument in braces, as plain text. */
  #literal() {
    if (this.#next() !== "{") throw new SyntaxError("An argument has no braces.");
    let text = "";
    for (let token; (token = this.#tokens.pop()) !== "}"; text += token.replace("\\", "")) {
      if (!token || /^([{^_$]|\\[^ %$#&_])/.test(token)) throw new SyntaxError(token);
    }
    return text;
  }

  #bracket() {
    const token = this.#next();
    const bracket = token[0] === "\\" ? OPERATORS.get(token.slice(1)) : token;
    if (!bracket) throw new SyntaxError(token);
    return bracket === "." ? "" : bracket;
  }

  #table() {
    const name = this.#literal();
    const brackets = TABLES.get(name);
    if (brackets === undefined) throw new SyntaxError(name);
    const rows = [node("mtr")];
    for (let end = ""; end !== "\\end";) {
      const cells = rows[rows.length - 1].children;
      // Equations line up at their "&", and cases at the left.
      const side = name.endsWith("matrix")
        ? "center"
        : name === "cases" || cells.length % 2
          ? "left"
          : "right";
      cells.push({ ...node("mtd", [this.#row("&", "\\\\", "\\end")]), style: `text-align: -webkit-${side}` });
      end = this.#next();
      if (end === "\\\\" && this.#peek() !== "\\end") rows.push(node("mtr"));
    }
    this.#literal();
    return fenced(brackets[0] ?? "", node("mtable", rows), brackets[1] ?? "");
  }
}

/** @param {string} symbol Brackets grow only where TeX says so, with \left and \right. */
const operator = (symbol) => node("mo", [symbol], { stretchy: "false" });

/** @param {string} name */
const namedOperator = (name) =>
  node("mo", [name], { lspace: "0.1em", rspace: "0.17em", movablelimits: "true" });

/** @type {(left: string, content: Branch, right: string) => Branch} */
const fenced = (left, content, right) => node("mrow", [node("mo", [left]), content, node("mo", [right])]);
