// The table of items. Users' text reaches the document only through textContent.
"use strict";
(() => {
  const PAGE = 50;
  const PRINTED = 500;
  const { systems, columns, rows, remarks } = dataOf("item-data");
  const cells = columns.map((column, index) => ({ ...column, of: (row) => row[index + 2] }));
  const metrics = [...new Set(columns.map((column) => column.metric))];
  const leading = [{ title: "Key", style: "key", of: (row) => row[0] }];
  if (rows.some((row) => row[1])) leading.push({ title: "Text", style: "text", of: (row) => row[1] });

  const change = (cell, base) => ({
    title: `Δ ${cell.system}`,
    sign: cell.sign,
    of: (row) => {
      const [one, other] = [cell.of(row), base.of(row)];
      if (typeof one !== "number" || typeof other !== "number") return "";
      const [relative, absolute] = cell.tolerance;
      const rounding = Math.max(relative * Math.abs(one), relative * Math.abs(other), absolute);
      return Math.abs(one - other) <= rounding ? 0 : one - other;
    },
  });
  const acrossSystems = (metric) => {
    const [base, ...others] = cells.filter((cell) => cell.metric === metric);
    const plain = (cell) => ({ title: cell.system, of: cell.of });
    return [plain(base), ...others.flatMap((cell) => [plain(cell), change(cell, base)])];
  };
  const acrossMetrics = (system) =>
    cells.filter((cell) => cell.system === system).map((cell) => ({ title: cell.metric, of: cell.of }));
  const views = [
    ...(systems.length > 1 ? metrics : []).map((metric) => [`${metric}, every system`, acrossSystems(metric)]),
    ...systems.map((system) => [`${system}, every metric`, acrossMetrics(system)]),
  ];
  byId("view").append(...views.map(([title]) => new Option(title)));

  const table = byId("item-table");
  const collator = new Intl.Collator(undefined, { numeric: true });
  // The controls and the table are both drawn from this, which the browser's history keeps.
  const state = { view: 0, filter: "", sorted: 0, direction: 1, start: 0, ...history.state };
  if (!views[state.view]) Object.assign(state, { view: 0, sorted: 0 });
  let shown, kept;

  const add = (parent, tag, text = "", style = "") =>
    parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className: style }));
  const folded = (text) => text.normalize("NFC").toLowerCase();
  const texts = new Map();

  // All that a row holds in words, whichever columns are shown.
  function textOf(row) {
    if (!texts.has(row)) {
      const opened = row.at(-1).flatMap(([, names, heard, own]) => [names, heard, ...(own ?? []).map((at) => remarks[at])]);
      texts.set(row, folded([...row, ...opened].filter((part) => typeof part === "string").join("\n")));
    }
    return texts.get(row);
  }

  function written(value) {
    if (Number.isInteger(value)) return String(value);
    return Math.abs(value) >= 100 ? String(+value.toFixed(2)) : value.toPrecision(4);
  }

  function compare(first, second) {
    const column = shown[state.sorted] ?? shown[0];
    const [a, b] = [column.of(first), column.of(second)];
    if (leading.includes(column)) return state.direction * collator.compare(a, b);
    // Items without a value come last either way.
    if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
    return typeof a === "number" ? state.direction * (a - b) : collator.compare(b, a);
  }

  function update(changes) {
    Object.assign(state, changes);
    byId("view").selectedIndex = state.view;
    if (byId("filter").value !== state.filter) byId("filter").value = state.filter;
    shown = [...leading, ...views[state.view][1]];
    const wanted = folded(state.filter.trim());
    kept = rows.filter((row) => !wanted || textOf(row).includes(wanted)).sort(compare);
    showHeadings();
    showRows(state.start < kept.length ? state.start : 0, PAGE);
    try {
      history.replaceState(state, "");
    } catch {} // Safari limits how often.
  }

  function showHeadings() {
    const line = document.createElement("tr");
    shown.forEach((column, index) => {
      const heading = add(line, "th", "", leading.includes(column) ? "" : "number");
      const order = state.direction > 0 ? "ascending" : "descending";
      heading.setAttribute("aria-sort", index === state.sorted ? order : "none");
      add(heading, "button", column.title);
      heading.addEventListener("click", () => {
        update({ sorted: index, direction: index === state.sorted ? -state.direction : 1, start: 0 });
        table.tHead.querySelectorAll("button")[index].focus();
      });
    });
    table.tHead.replaceChildren(line);
    table.className = shown.length > 7 ? "many" : "";
  }

  function showRows(start, count) {
    table.tBodies[0].replaceChildren();
    for (const row of kept.slice(start, start + count)) {
      const line = Object.assign(table.tBodies[0].insertRow(), { className: "item", tabIndex: 0 });
      line.setAttribute("aria-expanded", false);
      line.addEventListener("click", () => toggle(line, row));
      line.addEventListener("keydown", (event) => event.key === "Enter" && toggle(line, row));
      for (const column of shown) {
        const value = column.of(row);
        const isNumber = typeof value === "number";
        const plus = "sign" in column && value > 0 ? "+" : "";
        const style = column.style ?? (isNumber ? "number" : "number gaps");
        const cell = add(line, "td", isNumber ? plus + written(value) : value, style);
        if (!column.style) cell.dataset.label = column.title;
        if (column.sign * value) cell.classList.add(column.sign * value > 0 ? "better" : "worse");
      }
    }
    const end = Math.min(kept.length, start + count);
    byId("count").textContent = `${Math.min(end, start + 1)} to ${end} of ${kept.length}`;
    byId("previous").disabled = start === 0;
    byId("next").disabled = end === kept.length;
  }

  function toggle(line, row) {
    const wasOpen = line.getAttribute("aria-expanded") === "true";
    line.setAttribute("aria-expanded", !wasOpen);
    if (wasOpen) return line.nextElementSibling.remove();
    const opened = Object.assign(document.createElement("tr"), { className: "opened" });
    line.after(opened);
    const box = add(Object.assign(add(opened, "td"), { colSpan: shown.length }), "div", "", "takes");
    box.style.width = `${table.parentElement.clientWidth - 20}px`;
    row.at(-1).forEach(([recordings, names, heard, own], index) => {
      const isReference = index === systems.length;
      if (isReference && !recordings.length && !row[1]) return;
      const figure = add(box, "figure");
      const caption = add(figure, "figcaption");
      add(caption, "b", isReference ? "Reference" : systems[index]);
      if (names) add(caption, "span", names, "key");
      if (!recordings.length && !isReference) add(figure, "p", "No audio: none is recorded for this item.", "muted");
      for (const recording of recordings) showRecording(figure, recording);
      const words = isReference ? row[1] : heard;
      if (words) add(figure, "p", `${isReference ? "Text" : "Heard"}: ${words}`, "words");
      for (const at of own ?? []) add(figure, "p", remarks[at], "caveat");
    });
  }

  function showRecording(figure, recording) {
    if (typeof recording !== "number") {
      return add(figure, "p", `No audio: ${recording ?? "left out to keep this page small"}.`, "muted");
    }
    const box = add(figure, "div", "", "sound");
    const picture = add(box, "div", "", "picture");
    add(picture, "img").alt = "Spectrogram";
    add(picture, "i");
    add(box, "audio").controls = true;
    box.dataset.sound = recording;
    setUpSound(box);
  }

  byId("view").addEventListener("change", ({ target }) => update({ view: target.selectedIndex, sorted: 0, direction: 1, start: 0 }));
  byId("filter").addEventListener("input", ({ target }) => update({ filter: target.value, start: 0 }));
  byId("previous").addEventListener("click", () => update({ start: state.start - PAGE }));
  byId("next").addEventListener("click", () => update({ start: state.start + PAGE }));
  addEventListener("beforeprint", () => showRows(0, PRINTED));
  // Following a link within the page starts an entry of the history, which needs the state too.
  addEventListener("hashchange", () => history.replaceState(state, ""));
  for (const event of ["afterprint", "pageshow"]) addEventListener(event, () => update({}));
  update({});
})();
