// The tables. Users' text only ever enters the page as text nodes.
const data = JSON.parse(document.getElementById("report-data").textContent);

function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child !== null));
  return node;
}

const decimals = (least, most, options) =>
  new Intl.NumberFormat("en", { minimumFractionDigits: least, maximumFractionDigits: most, signDisplay: "negative", ...options }).format;
const NUMBERS = {
  whole: decimals(0, 0),
  number: decimals(0, 4),
  money: decimals(2, 2),
  fine: decimals(3, 3),
  signed: decimals(2, 2, { signDisplay: "exceptZero" }),
  percent: decimals(1, 1, { style: "percent" }),
};
const written = (column, value) => (value === null ? "" : (NUMBERS[column.kind] ?? String)(value));
const place = (grid, key) => grid.columns.findIndex((column) => column.key === key);
const field = (grid, row, key) => row[place(grid, key)] ?? null;
const collate = new Intl.Collator("en", { numeric: true }).compare;

const unbroken = (text) => text.split(/(\d{4}-\d\d-\d\d)/).map((part, k) => (k % 2 ? el("time", {}, part) : part));

function cell(grid, row, column, value) {
  const open = {
    item: () => openItem(value, field(grid, row, "location")),
    supplier: () => views.orders.only("supplier", value),
    kind: () => views.exceptions.only("kind", value),
  }[column.kind];
  const text = written(column, value);
  const className = column.kind in NUMBERS ? "n" : column.kind;
  return el("td", { className }, open && text ? el("button", { className: "link", onclick: open }, text) : el("span", {}, ...unbroken(text)));
}

// Draws `grid` in `holder`, and returns what narrows it to one value and what lengthens it for print.
function showTable(holder, grid, page = Infinity, searchable = false) {
  let rows = grid.rows, shown = page, sorted = null, chosen = null, texts = null;
  const body = el("tbody"), foot = el("p", { className: "more" });
  const search = el("input", { type: "search", placeholder: "Search", ariaLabel: "Search this table" });
  search.oninput = () => narrow(null);

  function narrow(to) {
    chosen = to;
    shown = to ? Math.max(page, 50) : page;
    draw();
  }

  function draw(atLeast = 0) {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length) texts ??= new Map(rows.map((row) => [row, row.join(" ").toLowerCase()]));
    const found = rows.filter(
      (row) => (!chosen || row[chosen.at] === chosen.value) && words.every((word) => texts.get(row).includes(word)),
    );
    const visible = found.slice(0, Math.max(shown, atLeast));
    body.replaceChildren(...visible.map((row) => el("tr", {}, ...grid.columns.map((column, k) => cell(grid, row, column, row[k])))));
    const more = found.length > visible.length;
    foot.replaceChildren(found.length ? `${NUMBERS.whole(visible.length)} of ${NUMBERS.whole(found.length)}` : "No match");
    if (grid.total > rows.length) foot.append(` in this page, which holds the top ${NUMBERS.whole(rows.length)} of ${NUMBERS.whole(grid.total)}`);
    if (chosen) foot.append(`, only ${chosen.value}`, el("button", { onclick: () => narrow(null) }, "Show the others too"));
    if (more) foot.append(el("button", { onclick: () => ((shown += 100), draw()) }, "Show more"));
    foot.hidden = !more && found.length === (grid.total ?? rows.length);
  }

  const heads = grid.columns.map((column, k) => {
    const numeric = column.kind in NUMBERS;
    const head = el("th", { scope: "col", className: numeric ? "n" : "" }, el("button", {}, column.label));
    head.onclick = () => {
      // Numbers start with the largest, and blanks stay last either way.
      const down = sorted === head ? head.ariaSort === "ascending" : numeric;
      if (sorted) sorted.ariaSort = null;
      (sorted = head).ariaSort = down ? "descending" : "ascending";
      const order = (a, b) => (down ? -1 : 1) * (numeric ? a - b : collate(a, b));
      rows = rows.toSorted((a, b) => (a[k] === null || b[k] === null ? (a[k] === null) - (b[k] === null) : order(a[k], b[k])));
      draw();
    };
    return head;
  });
  const table = el("div", { className: "scroll" }, el("table", {}, el("thead", {}, el("tr", {}, ...heads)), body));
  holder.replaceChildren(...(searchable ? [search] : []), table, foot);
  draw();
  return {
    draw,
    only(key, value) {
      search.value = "";
      narrow({ at: place(grid, key), value });
      holder.scrollIntoView();
    },
  };
}

const views = {};
for (const holder of document.querySelectorAll("[data-grid]")) {
  const { grid, page, search } = holder.dataset;
  views[grid] = showTable(holder, data.grids[grid], Number(page), search !== undefined);
}

const PRINTED = { suppliers: 500, orders: 500, held: 100, exceptions: 30, champions: 100, data_quality: 100 };
addEventListener("beforeprint", () => Object.entries(PRINTED).forEach(([name, rows]) => views[name]?.draw(rows)));
addEventListener("afterprint", () => Object.keys(PRINTED).forEach((name) => views[name]?.draw()));
