// Draws each chart from the JSON beside it, in the look that all share.
"use strict";
(() => {
  const font = {family: "Inter, system-ui, sans-serif", size: 12, color: "#3d4b57"};
  const axis = {automargin: true, gridcolor: "#edf0f2", linecolor: "#c9d2d9", zeroline: false, hoverformat: ".3~g", title: {standoff: 10}};
  const template = {layout: {
    font, xaxis: axis, yaxis: axis, hovermode: "closest", margin: {l: 56, r: 12, t: 28, b: 44},
    hoverlabel: {font, bgcolor: "#fff", bordercolor: "#c9d2d9"},
    legend: {orientation: "h", x: 0, y: 1, yanchor: "bottom"},
  }};
  const config = {responsive: true, displaylogo: false, modeBarButtons: [["zoomIn2d", "zoomOut2d", "pan2d", "zoom2d", "resetScale2d"]]};
  const waiting = [...document.querySelectorAll("figure.chart")];

  function drawNext() {
    const figure = waiting.shift(), {data, layout} = JSON.parse(figure.querySelector("script").textContent);
    Plotly.newPlot(figure.querySelector("div"), data, {...layout, template}, config).then(() => figure.classList.add("drawn"));
  }

  // One at a time, so that the page can be read and scrolled meanwhile.
  function drawInTurn() {
    if (!waiting.length) return;
    drawNext();
    setTimeout(drawInTurn);
  }

  addEventListener("beforeprint", () => { while (waiting.length) drawNext(); });
  document.fonts.ready.then(drawInTurn);  // labels are measured as they are drawn
})();
