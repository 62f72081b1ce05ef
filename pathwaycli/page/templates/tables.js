"use strict";
// Only one page of rows is ever in the document, so long tables stay quick.
const PAGE = 15;
const collator = new Intl.Collator("en", { numeric: true });

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// A p-value too small for a double reads as 0, so ties are broken on its logarithm.
function compareNumbers(a, b) {
  const log = (cell) => {
    const [digits, power = 0] = String(cell).split("e");
    return Math.log10(digits) + Number(power);
  };
  return a - b || (Number(a) === 0 && log(a) - log(b)) || 0;
}

function setUp(box) {
  const groups = JSON.parse(box.firstElementChild.textContent);
  const columns = groups.flatMap((group) => group.columns);
  const isText = (column) => column.kind === "name" || column.kind === "text";
  const all = columns[0].cells.map((_, row) => row);
  const texts = all.map((row) =>
    columns.filter(isText).map((column) => column.cells[row]).join("\t").toLowerCase());
  let order = all, matching = all, first = 0;

  const controls = add(box, "div", { className: "controls" });
  const search = add(controls, "input", {
    type: "search", placeholder: "Filter by name", ariaLabel: "Filter by name", oninput: filter,
  });
  const limits = [];
  for (const group of groups) {
    group.columns[0].first = group !== groups[0];
    for (const column of group.columns) {
      column.floor = new Set(column.floor);
      if (column.strong) {
        const label = add(controls, "label");
        const tick = add(label, "input", { type: "checkbox", onchange: filter });
        label.append(` ${group.label} Q < {{ ALPHA }}`);
        limits.push([tick, column]);
      }
      column.strong = new Set(column.strong);
    }
  }
  const status = add(controls, "output");
  const back = add(controls, "button", { textContent: "Previous", onclick: () => show(first - PAGE) });
  const next = add(controls, "button", { textContent: "Next", onclick: () => show(first + PAGE) });

  const table = add(add(box, "div", { className: "scroll" }), "table");
  const head = add(table, "thead"), body = add(table, "tbody");
  const titles = add(head, "tr"), labels = add(head, "tr");
  for (const group of groups) {
    const title = add(titles, "th", { textContent: group.label, colSpan: group.columns.length });
    title.classList.toggle("first", group.columns[0].first);
  }
  for (const column of columns) {
    column.classes = column.kind + (column.first ? " first" : "");
    const cell = add(labels, "th", { className: column.classes, title: column.hint });
    add(cell, "button", { textContent: column.label, onclick: () => sort(column, cell) });
  }

  function sort(column, cell) {
    const sign = cell.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of labels.children) other.removeAttribute("aria-sort");
    cell.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const { cells } = column, compare = isText(column) ? collator.compare : compareNumbers;
    // Empty cells go last either way, and ties keep the order of evidence.
    order = [...all].sort((a, b) =>
      (cells[a] === "") - (cells[b] === "") || sign * compare(cells[a], cells[b]));
    filter();
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    matching = order.filter((row) =>
      words.every((word) => texts[row].includes(word)) &&
      limits.every(([tick, column]) => !tick.checked || column.strong.has(row)));
    show(0);
  }

  function show(from) {
    first = from;
    const rows = matching.slice(first, first + PAGE), n = (count) => count.toLocaleString("en");
    body.replaceChildren();
    for (const row of rows) {
      const line = add(body, "tr");
      for (const column of columns) {
        const text = column.cells[row].toLocaleString("en");
        const cell = add(line, "td", { className: column.classes, textContent: text });
        if (column.kind === "text") cell.title = text;
        cell.classList.toggle("floor", column.floor.has(row));
        cell.classList.toggle("strong", column.strong.has(row));
      }
    }
    status.value = rows.length
      ? `${n(first + 1)} to ${n(first + rows.length)} of ${n(matching.length)}`
      : "No row matches";
    back.disabled = first === 0;
    next.disabled = first + PAGE >= matching.length;
  }

  show(0);
}

document.querySelectorAll(".long").forEach(setUp);
