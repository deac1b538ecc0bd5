// Draws each chart from the JSON beside it, in the look that all share.
"use strict";
(() => {
  const font = {family: "Inter, system-ui, sans-serif", size: 12, color: "#3d4b57"};
  const axis = {automargin: true, gridcolor: "#edf0f2", linecolor: "#c9d2d9", zeroline: false, hoverformat: ".3~g", title: {standoff: 10}};
  const template = {layout: {
    font, xaxis: axis, yaxis: axis, hovermode: "closest", margin: {l: 70, r: 16, t: 40, b: 60},
    hoverlabel: {font, bgcolor: "#fff", bordercolor: "#c9d2d9"},
    legend: {orientation: "h", x: 0, y: 1, yanchor: "bottom"},
  }};
  const config = {responsive: true, displaylogo: false, modeBarButtons: [["zoomIn2d", "zoomOut2d", "pan2d", "zoom2d", "resetScale2d"]]};
  const undrawn = new Set(document.querySelectorAll("figure.chart"));

  function draw(figure) {
    if (!undrawn.delete(figure)) return;
    const {data, layout} = JSON.parse(figure.querySelector("script").textContent);
    Plotly.newPlot(figure.querySelector("div"), data, {...layout, template}, config).then(() => figure.classList.add("drawn"));
  }

  // One at a time, so that the page can be read and scrolled meanwhile.
  function drawInTurn() {
    const next = [...undrawn].find(figure => !figure.classList.contains("later"));
    if (!next) return;
    draw(next);
    setTimeout(drawInTurn);
  }

  document.querySelectorAll(".layered").forEach(card => card.addEventListener("change", ({target, currentTarget}) => {
    currentTarget.querySelectorAll(".chart").forEach((figure, place) => figure.classList.toggle("later", place !== Number(target.value)));
    drawInTurn();
  }));

  // A chart is drawn again at the paper's width, since shrinking it would shrink its words too.
  const plots = () => document.querySelectorAll("figure.chart > .js-plotly-plot");
  addEventListener("beforeprint", () => {
    undrawn.forEach(draw);
    plots().forEach(plot => Plotly.relayout(plot, {width: plot.closest(".halves") ? 380 : 780, height: plot.clientHeight}));
  });
  addEventListener("afterprint", () => plots().forEach(plot => Plotly.relayout(plot, {width: null, autosize: true})));
  document.fonts.ready.then(drawInTurn);  // labels are measured as they are drawn
})();
