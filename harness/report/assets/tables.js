"use strict";

const collator = new Intl.Collator("en", { numeric: true });
const asNumber = (text) => Number(text.replace(/[,%<]/g, ""));

function makeSortable(table) {
  const body = table.tBodies[0];
  const original = [...body.rows];
  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, column) => {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    header.addEventListener("click", () => {
      const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const keyed = original.map((row) => ({ row, text: row.cells[column].textContent }));
      const numeric = keyed.every(({ text }) => !Number.isNaN(asNumber(text)));
      const compare = numeric ? (a, b) => asNumber(a) - asNumber(b) : collator.compare;
      // Empty cells come last in both directions.
      keyed.sort((a, b) => !a.text - !b.text || sign * compare(a.text, b.text));
      body.replaceChildren(...keyed.map(({ row }) => row));
    });
  });
}

function makeFilterable(table, tools) {
  const lower = (row) => [...row.cells].map((cell) => cell.textContent.toLowerCase());
  const names = lower(table.tHead.rows[0]);
  const rows = [...table.tBodies[0].rows];
  const input = tools.querySelector("input");
  const count = tools.querySelector("output");

  function test(word) {
    const [, name, value] = word.match(/^(.+?)=(.*)$/) ?? [];
    if (!names.includes(name)) return (cells) => cells.some((cell) => cell.includes(word));
    return (cells) => cells.some((cell, column) => names[column] === name && cell === value);
  }

  function show(shown) {
    const total = `${rows.length.toLocaleString("en")} rows`;
    count.value = shown < rows.length ? `${shown.toLocaleString("en")} of ${total}` : total;
  }

  input.addEventListener("input", () => {
    const tests = input.value.toLowerCase().split(/\s+/).filter(Boolean).map(test);
    for (const row of rows) {
      const cells = lower(row);
      row.hidden = !tests.every((passes) => passes(cells));
    }
    show(rows.filter((row) => !row.hidden).length);
  });
  show(rows.length);
  tools.hidden = false;
}

for (const block of document.querySelectorAll(".table")) {
  const table = block.querySelector("table");
  const tools = block.querySelector(".tools");
  if (table.tBodies[0].rows.length > 1) makeSortable(table);
  if (tools) makeFilterable(table, tools);
}
