// Looks up the chosen levels among the configurations that the page holds.

const shellWord = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

function makeExplorer(block) {
  const { options, levels, configurations, cells, bases, cautions, command } = JSON.parse(block.dataset.values);
  const selects = [...block.querySelectorAll("select")];
  const table = block.querySelector("table");
  const rows = [...table.tBodies[0].rows];
  const absent = block.querySelector(".absent");
  const positions = new Map(configurations.map((codes, at) => [codes.join(), at]));
  const chosen = () => selects.map((select) => select.selectedIndex);
  let changed = 0;

  function fill(at) {
    const values = cells[at].split(";").map((cell) => cell.split(" "));
    const numbers = values.map((cell) => cell.slice(0, 3).map(asNumber));
    const middles = numbers.map(([value]) => value).filter(Number.isFinite);
    // One wild interval must not squeeze all the bars.
    const end = Math.min(Math.max(...numbers.flat().filter(Number.isFinite)), 1.5 * Math.max(...middles));
    rows.forEach((row, machine) => {
      const [value, low, high, basis, caution] = values[machine];
      [value, low, high, bases[basis]].forEach((text, n) => (row.cells[n + 1].textContent = text));
      const warning = Object.assign(document.createElement("span"), { textContent: cautions[caution] });
      row.querySelector(".caution")?.replaceChildren(...(cautions[caution] ? [warning] : []));
      const bar = row.querySelector(".bar");
      bar.classList.toggle("drawn", Boolean(value) && Math.min(...middles) > 0);
      bar.classList.toggle("guessed", !bases[basis].startsWith("measured"));
      ["--value", "--low", "--high"].forEach((name, n) => {
        bar.style.setProperty(name, `${Math.min((100 * numbers[machine][n]) / end, 100) || 0}%`);
      });
    });
    table.dispatchEvent(new Event("refilled"));
  }

  function update() {
    const codes = chosen();
    const at = positions.get(codes.join());
    absent.hidden = at !== undefined;
    block.querySelector(".table").hidden = !absent.hidden;
    if (absent.hidden) fill(at);
    const settings = options.map((name, n) => ` --set ${shellWord(`${name}=${levels[n][codes[n]]}`)}`);
    absent.querySelector(".command")?.replaceChildren(command + settings.join(""));
    selects.forEach((select, n) => {
      for (const option of select.options) {
        const other = codes.map((code, m) => (m === n ? option.index : code));
        option.classList.toggle("unheld", !positions.has(other.join()));
      }
    });
  }

  /** It keeps the level that was chosen last. */
  function goToNearest() {
    const codes = chosen();
    const distance = (other) => other.reduce((sum, code, n) => sum + (code !== codes[n]) * (n === changed ? other.length : 1), 0);
    const nearest = configurations.reduce((best, each) => (distance(each) < distance(best) ? each : best));
    selects.forEach((select, n) => (select.selectedIndex = nearest[n]));
    update();
  }

  selects.forEach((select, n) => {
    select.disabled = false;
    select.addEventListener("change", () => {
      changed = n;
      update();
    });
  });
  absent.querySelector("button").addEventListener("click", goToNearest);
  onRestored(update);
}

document.querySelectorAll(".explorer").forEach(makeExplorer);
