// The grid of results moves and pastes as a spreadsheet does.
"use strict";
for (const grid of all("[data-grid]")) {
  const rows = all("tbody tr", grid), cells = rows.map(row => all("[type=text]", row));
  const wells = JSON.parse(grid.dataset.wells ?? "[]");
  const placeOf = input => { const row = rows.indexOf(input.closest("tr")); return [row, cells[row].indexOf(input)]; };
  const isChanged = input => input.value.trim() !== input.dataset.stored;
  const mark = input => input.classList.toggle("changed", isChanged(input));
  const fill = (input, text) => { input.value = text.trim(); complain(input); mark(input); };
  const announce = () => cells[0][0].dispatchEvent(new Event("input", {bubbles: true}));  // so that drafts.js keeps them

  /** The block's values by well, if it has the plate's shape, with or without its row letters and column numbers. */
  function byWell(block) {
    if (!wells.length) return null;
    if (block.length === wells.length + 1 && block[1][0].trim().toUpperCase() === "A") block = block.slice(1);
    if (block[0][0].trim().toUpperCase() === "A") block = block.map(line => line.slice(1));
    if (block.length !== wells.length || block.some(line => line.length !== wells[0].length)) return null;
    return new Map(wells.flatMap((line, i) => line.map((well, j) => [well, block[i][j]])));
  }

  function paste(input, block) {
    const [top, left] = placeOf(input), values = byWell(block), width = Math.max(...block.map(line => line.length));
    if (values) return rows.forEach((row, i) => fill(cells[i][left], values.get(row.dataset.well)));
    const room = [rows.length - top, cells[0].length - left];
    if (block.length > room[0] || width > room[1]) {
      return complain(input, `Nothing was pasted: that is ${block.length} × ${width} cells, and from here there is room for ${room.join(" × ")}.`);
    }
    block.forEach((line, i) => line.forEach((text, j) => fill(cells[top + i][left + j], text)));
  }

  grid.addEventListener("paste", event => {
    const text = event.clipboardData.getData("text/plain").replace(/\r?\n$/, "");
    if (!/[\t\r\n]/.test(text) || !event.target.matches("input")) return;
    event.preventDefault();
    paste(event.target, text.split(/\r\n|\r|\n/).map(line => line.split("\t")));
    announce();
  });
  grid.addEventListener("keydown", event => {
    const step = {Enter: event.shiftKey ? -1 : 1, ArrowDown: 1, ArrowUp: -1}[event.key];
    if (!step || !event.target.matches("input")) return;
    event.preventDefault();
    const [row, column] = placeOf(event.target), next = cells[row + step]?.[column];
    if (next) { next.focus(); next.select(); }
    else if (event.key === "Enter" && step > 0) event.target.form.querySelector("button.primary").focus();
  });
  grid.addEventListener("input", ({target}) => mark(target));
  document.querySelector("[data-fills]")?.addEventListener("click", () => {
    for (const input of cells.flat()) if (!input.value && input.dataset.example) fill(input, input.dataset.example);
    announce();
  });
  grid.closest("form").addEventListener("restored", () => cells.flat().forEach(mark));
}
