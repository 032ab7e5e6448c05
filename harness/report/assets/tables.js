// Sorts tables by a click on a heading, and ties a front's rows to its points.

const collator = new Intl.Collator("en", { numeric: true });

/** The number in a cell, or NaN. "<0.1%" lies just under "0.1%". */
function asNumber(text) {
  const value = Number(text.replace(/[,%<±×]/g, "").replace("−", "-") || NaN);
  return text.startsWith("<") ? value * (1 - 1e-9) : value;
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
    const compare = numeric ? (a, b) => asNumber(a) - asNumber(b) : collator.compare;
    // Empty cells come last in both directions.
    keyed.sort((a, b) => !a.text - !b.text || sign * compare(a.text, b.text) || 0);
    body.replaceChildren(...keyed.map(({ row }) => row));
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
  if (table.tBodies[0].rows.length > 1) makeSortable(table);
}
