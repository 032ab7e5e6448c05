// Filters a table's rows, and says why a filter leaves none.

const ORDERS = { "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b };
const SIGN = String.raw`\s*(==?|!=|<=|>=|<|>)\s*`;
// A comma ends a word, unless a digit follows, as in 1,200.
const WORD = String.raw`"[^"]*"|'[^']*'|(?:[^\s,;]|,(?=\d))*`;
const MOST_HINTED = 12;

const unquoted = (word) => word.replace(/^(["'])(.*)\1$/, "$2");
const literal = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
const withoutUnit = (name) => name.replace(/ \([^)]*\)$/, "");
const longestFirst = (texts) => [...new Set(texts)].sort((a, b) => b.length - a.length);

function listing(texts) {
  const more = texts.length - MOST_HINTED;
  return texts.slice(0, MOST_HINTED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** The terms of a filter: {columns, sign, value} for a comparison, and {word} for the rest. */
function parseFilter(text, names, rows) {
  const known = longestFirst([...names, ...names.map(withoutUnit)]).map(literal).join("|");
  const comparison = new RegExp(`^(${known})${SIGN}`);
  const terms = [];
  while ((text = text.replace(/^(?:[\s,;]|and\s)+/, ""))) {
    const [start, name, sign] = text.match(comparison) ?? [];
    if (!start) {
      const [word] = text.match(`^[^\\s,;=<>!"']+${SIGN}(?:${WORD})`) ?? text.match(`^(?:${WORD})`);
      terms.push({ word: unquoted(word).replace(new RegExp(SIGN), (all, own) => (/^["']/.test(word) ? all : own)) });
      text = text.slice(word.length);
      continue;
    }
    text = text.slice(start.length);
    const columns = names.flatMap((each, at) => (each === name || withoutUnit(each) === name ? [at] : []));
    // A cell's whole text needs no quotes, even if it has spaces.
    const cells = longestFirst(rows.flatMap((row) => columns.map((at) => row[at])).filter(Boolean));
    const whole = cells.find((cell) => text.startsWith(cell) && /^($|[\s;]|,\D|,$)/.test(text.slice(cell.length)));
    const value = whole ?? text.match(`^(?:${WORD})`)[0];
    text = text.slice(value.length);
    if (value) terms.push({ columns, sign: sign.replace("==", "="), value: whole ?? unquoted(value) });
  }
  return terms;
}

function meets(row, { word, columns, sign, value }) {
  if (!columns) return row.some((cell) => cell.includes(word));
  if (sign in ORDERS) return columns.some((at) => ORDERS[sign](asNumber(row[at]), asNumber(value)));
  return columns.some((at) => row[at] === value || value.split(",").includes(row[at])) === (sign === "=");
}

/** Two values for one column mean either of them. */
function meetsAll(row, terms) {
  const alike = (one, other) => one === other || (one.sign === "=" && other.sign === "=" && one.columns[0] === other.columns[0]);
  return terms.every((term) => terms.some((other) => alike(term, other) && meets(row, other)));
}

function whyNone(terms, headings, rows) {
  const term = terms.find((each) => !rows.some((row) => meets(row, each)));
  if (!term) return "Each part of the filter matches some rows, but no row matches them all.";
  if (term.columns) {
    const [at] = term.columns;
    const values = [...new Set(rows.map((row) => row[at]))].filter(Boolean).sort(collator.compare);
    return `No row has ${headings[at]} ${term.sign} ${term.value}. That column has ${listing(values)}.`;
  }
  const [, name] = term.word.match(`^(.+?)${SIGN}`) ?? [];
  if (name) return `This table has no column “${name}”. Its columns are ${listing(headings)}.`;
  return `No row contains “${term.word}”.`;
}

function makeFilterable(block) {
  const table = block.querySelector("table");
  const [input, count, hint, printed] = ["input", "output", ".hint", ".filtered"].map((each) => block.querySelector(each));
  const texts = (row) => [...row.cells].map((cell) => cell.textContent);
  const lower = (row) => texts(row).map((text) => text.toLowerCase());

  function filter() {
    const rows = [...table.tBodies[0].rows];
    const text = input.value.trim();
    const cells = text ? rows.map(lower) : [];
    const terms = parseFilter(text.toLowerCase(), lower(table.tHead.rows[0]), cells);
    rows.forEach((row, at) => (row.hidden = !meetsAll(cells[at], terms)));
    const shown = rows.filter((row) => !row.hidden).length;
    const total = `${rows.length.toLocaleString("en")} rows`;
    count.value = shown < rows.length ? `${shown.toLocaleString("en")} of ${total}` : total;
    hint.textContent = shown ? "" : whyNone(terms, texts(table.tHead.rows[0]), cells);
    printed.textContent = text && `Filtered by “${text}”: ${count.value}.`;
  }

  input.addEventListener("input", filter);
  table.addEventListener("refilled", filter);
  onRestored(filter);
  block.querySelector(".tools").hidden = false;
}

/** Now, and after Back, when a browser refills the form's fields without telling them. */
function onRestored(update) {
  update();
  addEventListener("pageshow", () => setTimeout(update));
}

document.querySelectorAll(".tools").forEach((tools) => makeFilterable(tools.closest(".table")));
