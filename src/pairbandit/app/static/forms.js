// What makes the forms pleasant. The server checks everything again.
"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

/** Put a message beside a field or, with none, take the last one away. */
function complain(field, message) {
  document.getElementById(`${field.id}-error`)?.remove();
  field.removeAttribute("aria-invalid");
  if (!message) return;
  const error = Object.assign(document.createElement("p"), {id: `${field.id}-error`, className: "error", role: "alert"});
  error.textContent = message;
  field.parentElement.append(error);
  field.setAttribute("aria-invalid", "true");
  field.setAttribute("aria-describedby", error.id);
}

function checkUpload(input) {
  const most = Number(input.form.dataset.mostMb);
  const size = all("[type=file]", input.form).reduce((sum, other) => sum + (other.files[0]?.size ?? 0), 0);
  complain(input, size > most * 1e6 ? `That is past the limit of ${most} MB for an upload.` : "");
  if (size > most * 1e6) input.value = "";
  else if (input.files.length && "sends" in input.dataset) input.form.requestSubmit();
}

function addRow(rows) {
  const template = rows.querySelector("template");
  template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll("-NEW", `-${all(".entry", rows).length}`));
  return template.previousElementSibling;
}

/** Word the aims with the names that the user has given so far. */
function nameSides() {
  for (const side of ["left", "right"]) {
    const columns = all(".column").filter(column => column.querySelector("select").value === side);
    const names = [...columns.map(column => column.dataset.title), ...all(`[data-rows=${side}] [name$=-name]`).map(input => input.value)]
      .map(name => name.trim().replace(/[ _](name|id|smiles)$/i, "").replaceAll("_", " ")).filter(Boolean);
    for (const note of side === "left" && document.querySelector(".column, [data-rows=left]") ? all(".for-no-sides") : []) {
      note.hidden = names.length > 0;
      note.previousElementSibling.style.display = names.length ? "" : "none";
    }
    for (const place of all(`[data-side=${side}]`)) {
      place.dataset.usual ??= place.textContent;
      place.textContent = new Intl.ListFormat("en-GB").format(names) || place.dataset.usual;
    }
  }
}

document.addEventListener("change", ({target}) => target.type === "file" ? checkUpload(target) : nameSides());
document.addEventListener("change", ({target}) => target.form?.matches(".sends-itself") && target.form.requestSubmit());
document.addEventListener("restored", nameSides);
addEventListener("pageshow", () => all(".sends-itself").forEach(form => form.reset()));
document.addEventListener("click", ({target}) => {
  if (target.matches("[data-adds]")) addRow(target.parentElement).querySelector("[type=text]").focus();
  if (target.matches("[data-prints]")) print();
});
document.addEventListener("submit", ({submitter}) => submitter?.setAttribute("aria-busy", "true"));
addEventListener("pageshow", () => all("[aria-busy]").forEach(button => button.removeAttribute("aria-busy")));

nameSides();
const firstFault = document.querySelector("[aria-invalid]") ?? document.querySelector(".error");
firstFault?.focus({preventScroll: true});
firstFault?.scrollIntoView({block: "center"});

// A name such as Kd or cost preselects "lower is better", until the goal is set by hand.
document.addEventListener("input", ({target}) => {
  if (target.name?.endsWith("-goal")) target.dataset.chosen = "";
  const fields = all("[data-readout]").find(row => `${row.dataset.readout}-name` === target.name), goal = fields?.querySelector("select");
  if (goal && !("chosen" in goal.dataset)) goal.value = new RegExp(fields.dataset.minimised, "i").test(target.value) ? "minimise" : "maximise";
});
