// The charts and the item view. Plotly reads markup in its labels, so it is given none of the user's text.
const [INK, BLUE, ORANGE, GREY] = ["#1c2530", "#0b5fa5", "#c4560f", "#8d97a2"];
const byId = (id) => document.getElementById(id);
const axis = (title, more) => ({ title: { text: title, standoff: 8 }, automargin: true, gridcolor: "#e8ebef", zerolinecolor: GREY, ...more });
const line = (name, x, y, color, dash = "solid", more = {}) =>
  ({ name, x, y, mode: x.length > 1 ? "lines" : "markers", marker: { color }, line: { color, dash, width: 1.8 }, ...more });

function band(name, x, low, high, opacity) {
  const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip", legendgroup: name };
  return [{ ...edge, y: low, showlegend: false }, { ...edge, y: high, name, fill: "tonexty", fillcolor: `rgba(11,95,165,${opacity})` }];
}

function plot(holder, traces, layout) {
  const font = { family: "system-ui, sans-serif", size: 12, color: INK };
  const legend = { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" };
  const all = { font, legend, margin: { l: 60, r: 20, t: 30, b: 30 }, separators: ".,", ...layout };
  Plotly.react(holder, traces, all, { displayModeBar: false, responsive: true });
}

function chartIn(parent, label) {
  return parent.appendChild(el("div", { className: "chart", role: "img", ariaLabel: label }));
}

function showLeague() {
  const grid = data.league[byId("league-class").value];
  showTable(byId("league-table"), grid);
  const column = (key) => grid.rows.map((row) => field(grid, row, key));
  const panels = [["cost", "Cost", ",.0f"], ["average_inventory", "Average stock", ",.0f"], ["rmsse", "Error (RMSSE)", ".3f"]]
    .filter(([key]) => place(grid, key) >= 0)
    .filter(([key]) => key !== "average_inventory" || place(grid, "cost") < 0);
  const chart = byId("league-chart"), won = column("won");
  chart.hidden = grid.rows.length < 2 || !panels.length;
  if (chart.hidden) return;
  chart.style.height = `${70 + 20 * grid.rows.length}px`;
  const layout = { showlegend: false, grid: { rows: 1, columns: panels.length, xgap: 0.06 }, margin: { t: 10, r: 20 } };
  layout.yaxis = axis("", { autorange: "reversed", dtick: 1 });
  const traces = panels.map(([key, title, format], k) => {
    layout[`xaxis${k + 1}`] = axis(`${title}, lower is better`, { range: [0, 1.15 * Math.max(...column(key))] });
    return {
      type: "bar", orientation: "h", xaxis: `x${k + 1}`, x: column(key), hoverinfo: "skip",
      y: column("model").map((name, row) => (won[row] ? `<b>${name} ★</b>` : name)),
      marker: { color: won.map((series) => (series ? BLUE : "#b9c2cc")) },
      texttemplate: `%{x:${format}}`, textposition: "outside",
    };
  });
  plot(chart, traces, layout);
}

function showCurves() {
  const charts = Object.entries(data.curves).map(([name, costs]) => [name, costs, chartIn(byId("curves"), `Training cost of ${name}`)]);
  for (const [name, costs, chart] of charts) {
    plot(chart, [line(name, costs.map((_, k) => k + 1), costs, BLUE)], { xaxis: axis(`${name}: round of training`), yaxis: axis("Mean cost") });
  }
}

function showCash() {
  const parts = [["open_orders", "Open orders", GREY, ""], ["todays_orders", "Today's orders", BLUE, "x"], ["later_orders", "Later orders", "#a9c9e6", "/"]];
  const bars = parts.map(([key, name, color, shape]) => ({
    type: "bar", name, x: data.cash.date, y: data.cash[key], hovertemplate: "%{y:,.0f}",
    marker: { color, pattern: { shape, solidity: 0.15, fillmode: "overlay" } },
  }));
  plot(byId("cash-chart"), bars, { barmode: "stack", hovermode: "x unified", xaxis: axis("", { type: "date" }), yaxis: axis("Value") });
}

function showTradeoff() {
  const curve = data.tradeoff.filter((row) => row.point === "curve");
  const hovertemplate = "%{x:,.0f}, %{y:.1%}";
  const traces = [line("Min/max from the forecast", curve.map((row) => row.stock), curve.map((row) => row.fill_rate), GREY, "solid", { mode: "lines+markers", hovertemplate })];
  const shapes = [];
  for (const { point, label, stock, fill_rate } of data.tradeoff.filter((row) => row.point !== "curve")) {
    const plan = point === "plan", size = NUMBERS.whole(stock);
    if (point === "today") {
      const style = { type: "line", yref: "paper", y0: 0, y1: 1, line: { color: INK, dash: "dot", width: 1.5 } };
      shapes.push({ ...style, x0: stock, x1: stock, showlegend: true, name: `Stock today: ${size}` });
    } else {
      traces.push({
        name: `${plan ? "The plan" : label[0].toUpperCase() + label.slice(1)}: ${size} at ${NUMBERS.percent(fill_rate)}`,
        x: [stock], y: [fill_rate], mode: "markers", hovertemplate,
        marker: { size: 15, color: plan ? BLUE : ORANGE, symbol: plan ? "star" : "square" },
      });
    }
  }
  const title = curve[0].measure === "value" ? "Average stock value" : "Average units in stock";
  plot(byId("tradeoff-chart"), traces, { shapes, xaxis: axis(title), yaxis: axis("Fill rate", { tickformat: ".1~%" }) });
}

function rowsOf(grid, item, location) {
  const at = place(grid, "item");
  return grid.rows.filter((row) => row[at] === item && field(grid, row, "location") === location);
}

function openItem(item, location) {
  const body = byId("item-body"), { items } = data.grids;
  body.querySelectorAll(".chart").forEach((chart) => Plotly.purge(chart));
  const [row] = rowsOf(items, item, location);
  const detail = data.details.series.find((each) => each.item === item && each.location === location);
  const description = row && field(items, row, "description");
  byId("item-title").textContent = item + (location ? ` at ${location}` : "") + (description ? `: ${description}` : "");
  const facts = items.columns
    .map((column, k) => [column.label, row && !["item", "location", "description"].includes(column.key) && written(column, row[k])])
    .concat([["Forecaster", detail?.model], ["Policy", detail?.policy]])
    .filter(([, text]) => text);
  body.replaceChildren(el("dl", {}, ...facts.map(([label, text]) => el("div", {}, el("dt", {}, label), el("dd", {}, text)))));
  const say = (label, text) => text && body.append(el("p", {}, el("b", {}, `${label}: `), text));
  const { orders, held, exceptions } = data.grids;
  rowsOf(held, item, location).forEach((each) => say("Held", field(held, each, "hold_reason")));
  say("Why", detail?.reason ?? rowsOf(orders, item, location).map((each) => field(orders, each, "reason"))[0]);
  rowsOf(exceptions, item, location).forEach((each) => say(field(exceptions, each, "kind"), field(exceptions, each, "message")));
  byId("item").showModal();
  byId("item").scrollTop = 0;
  if (detail) return drawItem(body, detail);
  if (row) say("No charts", "this is not among the most important series. restock explain prints its ledger.");
}

function drawItem(body, detail) {
  const { dates, scores } = data.details, { history, forecast, stock, parts } = detail;
  const section = (title, hint) => {
    body.append(el("h3", {}, title), ...(hint ? [el("p", { className: "hint" }, hint)] : []));
    return chartIn(body, title);
  };
  const overTime = () => ({ xaxis: axis("", { type: "date" }), hovermode: "x unified" });

  plot(section("Demand and forecast", "Gaps are periods out of stock or before launch."), [
    line("Sold", dates.history, history.sold, INK),
    ...band("90% range", dates.forecast, forecast.q05, forecast.q95, 0.15),
    ...band("50% range", dates.forecast, forecast.q25, forecast.q75, 0.3),
    line("Forecast", dates.forecast, forecast.mean, BLUE, "dash"),
  ], { ...overTime(), yaxis: axis("Units", { rangemode: "tozero" }) });

  if (stock) {
    plot(section("Projected stock", "At the end of each period, with today's order and those that would follow."), [
      ...band("90% range", dates.stock, stock.stock_q05, stock.stock_q95, 0.15),
      line("Expected stock", dates.stock, stock.expected_stock, BLUE),
      line("Chance of a stock-out (right)", dates.stock, stock.stockout_probability, ORANGE, "dot", { yaxis: "y2" }),
    ], {
      ...overTime(), yaxis: axis("Units", { rangemode: "tozero" }),
      yaxis2: axis("", { overlaying: "y", side: "right", range: [0, 1.02], tickformat: ".0%", tickmode: "auto", showgrid: false }),
    });
  }

  if (parts) {
    const verdict = detail.stationary ? "call it stationary" : "do not both call it stationary";
    const hint = `Strength of trend ${detail.trend_strength}, of season ${detail.season_strength} (0 to 1). The ADF and KPSS tests ${verdict}.`;
    const names = ["Trend", "Season", "Residual"];
    plot(section("Decomposition", hint), names.map((name, k) => line(name, dates.parts, parts[name.toLowerCase()], BLUE, "solid", { yaxis: `y${k + 1}` })), {
      ...overTime(), showlegend: false, grid: { rows: 3, columns: 1 }, margin: { l: 60, r: 20, t: 5, b: 30 },
      ...Object.fromEntries(names.map((name, k) => [`yaxis${k + 1}`, axis(name)])),
    });
  }

  const own = rowsOf(scores, detail.item, detail.location), from = place(scores, "policy");
  if (own.length) {
    body.append(el("h3", {}, "Policies in the backtest"));
    showTable(body.appendChild(el("div")), { columns: scores.columns.slice(from), rows: own.map((row) => row.slice(from)) });
  }
}

byId("league-class").onchange = showLeague;
if (data.cash.date.length) showCash();
if (data.tradeoff.length) showTradeoff();
showLeague();
showCurves();
