// A page that waits for work answers with 202 until the work is done.
"use strict";
(async () => {
  const shown = document.querySelector("[data-waiting]");
  for (;;) {
    await new Promise(resolve => setTimeout(resolve, 250));
    const response = await fetch(location.href).catch(() => null);
    if (!response) {
      shown.textContent = "The app has stopped. Start it again, and open the campaign to see whether the work was done.";
      return;
    }
    if (response.status !== 202 || response.url !== location.href.split("#")[0]) return location.replace(response.url);
    const latest = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("[data-waiting]");
    for (const part of ["h3", ".note"]) {
      const [old, text] = [shown.querySelector(part), latest.querySelector(part).textContent];
      if (old.textContent !== text) old.textContent = text;  // or a screen reader would say it again
    }
    const bar = latest.querySelector("progress");
    if (bar.hasAttribute("value")) Object.assign(shown.querySelector("progress"), {max: bar.max, value: bar.value});
  }
})();
