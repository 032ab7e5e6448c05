// Filters a table's rows, and says why a filter leaves none.

const ORDERS = { "<": (side) => side < 0, "<=": (side) => side <= 0, ">": (side) => side > 0, ">=": (side) => side >= 0 };
const SIGN = String.raw`\s*(==?|!=|<=|>=|<|>)\s*`;
// A comma ends a word, unless a digit follows, as in 1,200.
const WORD = String.raw`"[^"]*"|'[^']*'|(?:[^\s,;]|,(?=\d))*`;
// One of several values.
const ITEM = String.raw`"[^"]*"|'[^']*'|[^\s,;]*`;
const VERSION = /^v?\d+(\.\d+)*$/;
const HASH = /^[0-9a-f]{40,}$/;
const MOST_HINTED = 12;

const unquoted = (word) => word.replace(/^(["'])(.*)\1$/, "$2");
const literal = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
const withoutUnit = (name) => name.replace(/ \([^)]*\)$/, "");
const longestFirst = (texts) => [...new Set(texts)].sort((a, b) => b.length - a.length);

function listing(texts) {
  const more = texts.length - MOST_HINTED;
  return texts.slice(0, MOST_HINTED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** The terms of a filter: {columns, sign, values} for a comparison, and {word} for the rest. */
function parseFilter(text, named, distinct) {
  const known = longestFirst(named.map(({ name }) => name)).map(literal).join("|");
  const comparison = new RegExp(`^(${known})${SIGN}`);
  const anyComparison = new RegExp(`^[^\\s,;=<>!"']+${SIGN}(?:${WORD})`);
  const terms = [];

  /** A cell's whole text needs no quotes, even if it has spaces or commas. */
  function takeValue(cells, pattern = ITEM) {
    const whole = cells.find((cell) => text.startsWith(cell) && /^($|[\s;,])/.test(text.slice(cell.length)));
    const value = whole ?? text.match(`^(?:${pattern})`)[0];
    text = text.slice(value.length);
    return whole ?? unquoted(value);
  }

  /** After a comma comes another value, unless it is a comparison, or a word of another column. */
  function goesOn(cells) {
    if (!/^\s*,/.test(text)) return false;
    text = text.replace(/^[\s,]+/, "");
    if (comparison.test(text) || anyComparison.test(text)) return false;
    const word = unquoted(text.match(`^(?:${ITEM})`)[0]);
    const isIn = (own) => own.some((cell) => cell.includes(word));
    return isIn(cells) || !Number.isNaN(asNumber(word)) || !distinct.some(isIn);
  }

  while ((text = text.replace(/^(?:[\s,;]|and\s)+/, ""))) {
    const [start, name, sign] = text.match(comparison) ?? [];
    if (!start) {
      const [word] = text.match(anyComparison) ?? text.match(`^(?:${WORD})`);
      terms.push({ word: unquoted(word).replace(new RegExp(SIGN), (all, own) => (/^["']/.test(word) ? all : own)) });
      text = text.slice(word.length);
      continue;
    }
    text = text.slice(start.length);
    const meant = named.filter((each) => each.name === name);
    const [columns, { size }] = [meant.map(({ at }) => at), meant[0]];
    const cells = longestFirst(columns.flatMap((at) => distinct[at]));
    const values = [sign in ORDERS ? takeValue([], WORD) : takeValue(cells)];
    while (!(sign in ORDERS) && goesOn(cells)) values.push(takeValue(cells));
    const inCells = (value) => (size === 1 || Number.isNaN(asNumber(value)) ? value : String(+(asNumber(value) / size).toPrecision(12)));
    if (values.some(Boolean)) terms.push({ columns, sign: sign.replace("==", "="), values: values.filter(Boolean).map(inCells) });
  }
  return terms;
}

/** What a filter may call each column: {name, at, size}. A heading goes before another's alias. */
function namesOf(headers) {
  const own = headers.flatMap(({ textContent: text }, at) => [...new Set([text, withoutUnit(text)])].map((name) => [name, at, 1]));
  const aliases = headers.flatMap(({ dataset }, at) => Object.entries(JSON.parse(dataset.aliases ?? "{}")).map(([name, size]) => [name, at, size]));
  const [first, second] = [own, aliases].map((each) => each.map(([name, at, size]) => ({ name: name.toLowerCase(), at, size })));
  return [...first, ...second.filter(({ name }) => !first.some((each) => each.name === name))].filter(({ name }) => name);
}

/** Gives a function of a cell: below 0 if it comes before the value, and NaN if they have no order. */
function against(value, { cells, revisions }) {
  if (revisions) {
    // 9.4 stands for all of 9.4.0 to 9.4.26, and the start of a hash for its commit.
    const isPart = (each) => each.startsWith(value) && (HASH.test(each) ? value.length > 3 : /^[.-]/.test(each.slice(value.length)));
    const named = revisions.includes(value) ? (each) => each === value : isPart;
    const [first, last] = [revisions.findIndex(named), revisions.findLastIndex(named)];
    const side = (place) => (place < 0 ? NaN : Math.min(place - first, 0) + Math.max(place - last, 0));
    if (first >= 0) return (cell) => side(placeAmong(revisions, cell));
  }
  if (revisions || cells.some((cell) => VERSION.test(cell) && Number.isNaN(asNumber(cell)))) {
    const bare = (text) => text.replace(/^v/, "");
    return (cell) => (VERSION.test(cell) && VERSION.test(value) ? collator.compare(bare(cell), bare(value)) : NaN);
  }
  return (cell) => asNumber(cell) - asNumber(value);
}

/** A test of a row. Each different cell is judged once, since most are a few levels repeated. */
function testOf({ word, columns, sign, values }, table) {
  if (!columns) return (row) => row.some((cell) => cell.includes(word));
  const matching = columns.map((at) => {
    const { cells, revisions, isAmount } = table[at];
    const sides = values.map((value) => against(value, table[at]));
    // The amounts 1.1 and 1.10 are equal, but the levels are not.
    const equals = (cell) => values.includes(cell) || ((isAmount || revisions) && sides.some((side) => side(cell) === 0));
    return new Set(cells.filter(sign in ORDERS ? (cell) => ORDERS[sign](sides[0](cell)) : equals));
  });
  return (row) => columns.some((at, n) => matching[n].has(row[at])) !== (sign === "!=");
}

/** Two values for one column mean either of them. */
function meetsAll(row, terms) {
  const alike = (one, other) => one === other || (one.sign === "=" && other.sign === "=" && one.columns[0] === other.columns[0]);
  return terms.every((term) => terms.some((other) => alike(term, other) && other.test(row)));
}

function whyNone(terms, headings, rows) {
  const unmet = terms.filter((each) => !rows.some(each.test));
  const [, name] = unmet.map(({ word }) => word?.match(`^(.+?)${SIGN}`)).find(Boolean) ?? [];
  if (name) return `This table has no column “${name}”. Its columns are ${headings.filter(Boolean).join(", ")}.`;
  const [term] = unmet;
  if (!term) return "Each part of the filter matches some rows, but no row matches them all.";
  if (term.columns) {
    const [at] = term.columns;
    const values = [...new Set(rows.map((row) => row[at]))].filter(Boolean).sort(collator.compare);
    return `No row has ${headings[at]} ${term.sign} ${term.values.join(", ")}. That column has ${listing(values)}.`;
  }
  return `No row contains “${term.word}”.`;
}

function makeFilterable(block) {
  const table = block.querySelector("table");
  const [input, count, hint, printed] = ["input", "output", ".hint", ".filtered"].map((each) => block.querySelector(each));
  const headers = [...table.tHead.rows[0].cells];
  const headings = headers.map((cell) => cell.textContent);
  const rows = [...table.tBodies[0].rows];
  let cells, columns;

  function keptBy(text) {
    cells ??= rows.map((row) => headers.map((_, at) => row.cells[at].textContent.toLowerCase()));
    columns ??= headers.map((header, at) => ({
      cells: [...new Set(cells.map((row) => row[at]))].filter(Boolean),
      revisions: revisionsOf(header)?.map((each) => each.toLowerCase()),
      isAmount: header.matches(".number"),
    }));
    const parsed = parseFilter(text.toLowerCase(), namesOf(headers), columns.map((each) => each.cells));
    const terms = parsed.map((term) => ({ ...term, test: testOf(term, columns) }));
    const kept = cells.map((row) => meetsAll(row, terms));
    return [kept, kept.includes(true) ? "" : whyNone(terms, headings, cells)];
  }

  function filter() {
    const text = input.value.trim();
    const [kept, why] = text ? keptBy(text) : [rows.map(() => true), ""];
    rows.forEach((row, at) => row.toggleAttribute("hidden", !kept[at]));
    layOut(table);
    const shown = kept.filter(Boolean).length;
    const total = `${rows.length.toLocaleString("en")} rows`;
    count.value = shown < rows.length ? `${shown.toLocaleString("en")} of ${total}` : total;
    hint.textContent = why;
    printed.textContent = text && `Filtered by “${text}”: ${count.value}.`;
  }

  input.addEventListener("input", filter);
  table.addEventListener("refilled", () => {
    cells = columns = undefined;
    filter();
  });
  onRestored(filter);
  block.querySelector(".tools").hidden = false;
}

/** Now, and after Back, when a browser refills the form's fields without telling them. */
function onRestored(update) {
  update();
  addEventListener("pageshow", () => setTimeout(update));
}

document.querySelectorAll(".tools").forEach((tools) => makeFilterable(tools.closest(".table")));
