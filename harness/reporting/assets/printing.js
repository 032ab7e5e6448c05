// Fits the tables to paper for as long as the page is being printed.

const ROWS_OF_FOLDED = 25;
const undoings = [];

/** Thousands of rows that the reader never unfolded would bury the report. */
function unfold(block) {
  const rows = [...block.querySelector("tbody").rows].filter((row) => !row.hidden);
  const cut = rows.slice(ROWS_OF_FOLDED);
  const note = document.createElement("p");
  note.className = "note";
  note.textContent = `The first ${ROWS_OF_FOLDED} of ${rows.length.toLocaleString("en")} rows. Unfold the table before printing to get them all.`;
  if (cut.length) block.querySelector(".scroll").before(note);
  cut.forEach((row) => (row.hidden = true));
  block.open = true;
  undoings.push(() => {
    note.remove();
    cut.forEach((row) => (row.hidden = false));
    block.open = false;
  });
}

addEventListener("beforeprint", () => {
  if (undoings.length) return;
  document.querySelectorAll("details.table:not([open])").forEach(unfold);
  // Paper cannot scroll sideways.
  undoings.push(...[...document.querySelectorAll("table.wide:not(.narrowed)")].map(joinOptions));
});
addEventListener("afterprint", () => undoings.splice(0).forEach((undo) => undo()));
