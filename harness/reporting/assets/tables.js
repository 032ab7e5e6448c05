// Sorts tables by a click on a heading, fits them to the screen, and ties a front's rows to its points.

const collator = new Intl.Collator("en", { numeric: true });
const ROWS_AT_ONCE = 100;

/** The number in a cell, or NaN. "<0.1%" lies just under "0.1%". */
function asNumber(text) {
  const value = Number(text.replace(/[,%<±×]/g, "").replace("−", "-") || NaN);
  return text.startsWith("<") ? value * (1 - 1e-9) : value;
}

/** The benchmark's revisions, oldest first, if this heading's column has them. */
function revisionsOf(header) {
  if (header.textContent.toLowerCase() !== "revision") return undefined;
  const listed = document.getElementById(header.closest("section").dataset.summary).dataset.revisions;
  return listed && JSON.parse(listed);
}

/** A cell may have only the start of a commit's hash. */
function placeAmong(revisions, cell) {
  const place = revisions.indexOf(cell);
  return place < 0 ? revisions.findIndex((each) => each.startsWith(cell)) : place;
}

/** Thousands of rows take long to lay out at each key, so the later ones wait for the reader. */
function layOut(table, count = ROWS_AT_ONCE) {
  let place = 0;
  for (const row of [...table.tBodies[0].rows]) row.classList.toggle("later", !row.hidden && place++ >= count);
  table.parentElement.onscroll = ({ target }) => {
    if (place > count && target.scrollTop + 2 * target.clientHeight > target.scrollHeight) layOut(table, 2 * count);
  };
}

/** Puts the options into one column, in which they wrap. It returns what undoes that. */
function joinOptions(table) {
  const head = table.tHead.rows[0];
  const columns = [...head.cells].filter((cell) => cell.matches(".option")).map((cell) => cell.cellIndex);
  const added = [...table.rows].map((row) => {
    const joined = document.createElement(row === head ? "th" : "td");
    const settings = columns.map((at) => `${head.cells[at].textContent}=${row.cells[at].textContent}`);
    joined.textContent = row === head ? "Configuration" : settings.join(" ");
    joined.className = "joined";
    return row.appendChild(joined);
  });
  table.classList.add("narrowed");
  return () => {
    added.forEach((cell) => cell.remove());
    table.classList.remove("narrowed");
  };
}

/** A front is read row by row beside its figure, so no column may be out of sight. */
function keepWhole(table) {
  let undo, width;
  function fit() {
    if (width === innerWidth) return;
    width = innerWidth;
    undo?.();
    undo = table.offsetWidth > table.parentElement.clientWidth + 1 ? joinOptions(table) : undefined;
  }
  for (const event of ["DOMContentLoaded", "resize"]) addEventListener(event, fit);
}

function makeSortable(table) {
  const body = table.tBodies[0];
  const original = [...body.rows];
  const headers = [...table.tHead.rows[0].cells];

  function sort() {
    const column = headers.findIndex((header) => header.hasAttribute("aria-sort"));
    if (column < 0) return;
    const sign = headers[column].getAttribute("aria-sort") === "ascending" ? 1 : -1;
    const keyed = original.map((row) => ({ row, text: row.cells[column].textContent }));
    const numeric = keyed.every(({ text }) => !text || !Number.isNaN(asNumber(text)));
    const revisions = revisionsOf(headers[column]);
    const size = revisions ? (text) => placeAmong(revisions, text) : asNumber;
    const compare = numeric || revisions ? (a, b) => size(a) - size(b) : collator.compare;
    // Empty cells come last in both directions.
    keyed.sort((a, b) => !a.text - !b.text || sign * compare(a.text, b.text) || 0);
    body.replaceChildren(...keyed.map(({ row }) => row));
    layOut(table);
  }

  for (const header of headers) {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    header.addEventListener("click", () => {
      const wasAscending = header.getAttribute("aria-sort") === "ascending";
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", wasAscending ? "descending" : "ascending");
      sort();
    });
  }
  table.addEventListener("refilled", sort);
}

function tieToPoints(table, figure) {
  const points = figure.querySelectorAll(".listed use");
  const names = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  [...table.tBodies[0].rows].forEach((row, at) => {
    const point = points[at];
    if (!point) return;
    const title = document.createElementNS(point.namespaceURI, "title");
    title.textContent = [...row.cells].map((cell, n) => `${names[n]}: ${cell.textContent}`).join("\n");
    point.append(title);
    for (const each of [row, point]) {
      for (const event of ["mouseenter", "mouseleave"]) {
        each.addEventListener(event, () => {
          [row, point].forEach((one) => one.classList.toggle("pointed", event === "mouseenter"));
        });
      }
    }
  });
}

for (const table of document.querySelectorAll("table")) {
  if (table.dataset.figure) tieToPoints(table, document.getElementById(table.dataset.figure));
  if (table.dataset.figure) keepWhole(table);
  if (table.tBodies[0].rows.length > 1) makeSortable(table);
}
