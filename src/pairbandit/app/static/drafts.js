// Nothing typed is lost. A form's changes stay in the browser until the app reports that its work is done.
// A form that was sent is also kept for its tab, whole and with its ticket, so that Back and a second
// click send the very same form, whose work the app does only once.
"use strict";
(() => {
  const PREFIX = "pairbandit ";
  const fieldsOf = form => all("input:not([type=hidden], [type=file]), select, textarea", form).filter(field => !field.closest("[data-unkept]"));
  const isTicked = field => field.type === "checkbox" || field.type === "radio";
  const keyOf = field => field.dataset.key ?? (isTicked(field) ? `${field.name}=${field.value}` : field.name);
  const valueOf = field => isTicked(field) ? field.checked : field.value;
  const forms = () => all("form[data-draft]:not(.sends-itself)");
  const read = name => JSON.parse(localStorage.getItem(name));
  const nameOf = form => PREFIX + form.dataset.draft;

  /** What the field held when the app wrote the page. */
  function usualOf(field) {
    if (field.options) return ([...field.options].find(option => option.defaultSelected) ?? field.options[0]).value;
    return isTicked(field) ? field.defaultChecked : field.defaultValue;
  }

  function snapshot(form, isKept) {
    const values = Object.fromEntries(fieldsOf(form).filter(isKept).map(field => [keyOf(field), valueOf(field)]));
    return {values, rows: all("[data-rows]", form).map(rows => all(".entry", rows).length)};
  }

  function keep(form, ticket) {
    // On a page that shows a form again, what was typed before is the usual value, and must still be kept.
    const earlier = "sent" in document.body.dataset ? read(nameOf(form))?.values ?? {} : {};
    const draft = snapshot(form, field => valueOf(field) !== usualOf(field) || keyOf(field) in earlier);
    if (Object.keys(draft.values).length) localStorage.setItem(nameOf(form), JSON.stringify({...draft, ticket}));
    else localStorage.removeItem(nameOf(form));
  }

  /** Returns whether it changed any field. */
  function restore(form, {values, rows}) {
    all("[data-rows]", form).forEach((own, place) => { while (all(".entry", own).length < rows[place]) addRow(own); });
    const changed = fieldsOf(form).filter(field => keyOf(field) in values && values[keyOf(field)] !== valueOf(field));
    for (const field of changed) {
      const value = values[keyOf(field)];
      if (field.options && ![...field.options].some(option => option.value === value)) continue;
      field[isTicked(field) ? "checked" : "value"] = value;
      for (let fold = field; (fold = fold.parentElement.closest("details"));) fold.open = true;
    }
    return changed.length > 0;
  }

  function offerToDiscard(form) {
    const note = Object.assign(document.createElement("p"), {className: "kept", textContent: "What you entered here is not stored yet. "});
    const button = Object.assign(document.createElement("a"), {href: "", textContent: "Discard it"});
    button.addEventListener("click", event => {
      event.preventDefault();
      localStorage.removeItem(nameOf(form));
      sessionStorage.removeItem(nameOf(form));
      form.reset();
      note.remove();
      form.dispatchEvent(new Event("restored", {bubbles: true}));
    });
    note.append(button);
    form.querySelector(".kept")?.remove();
    form.prepend(note);
  }

  document.addEventListener("input", ({target}) => {
    const form = target.closest("form");
    if (!forms().includes(form)) return;
    sessionStorage.removeItem(nameOf(form));
    form.elements.once.value = form.dataset.ticket ?? form.elements.once.value;
    keep(form);
  });
  document.addEventListener("submit", ({target: form}) => {
    if (!forms().includes(form)) return;
    const ticket = form.elements.once.value;
    keep(form, ticket);
    sessionStorage.setItem(nameOf(form), JSON.stringify({...snapshot(form, () => true), ticket}));
  });
  addEventListener("pageshow", ({persisted}) => {
    const isBack = persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward";
    const done = document.body.dataset.done.split(" ");
    for (const name of Object.keys(localStorage)) if (name.startsWith(PREFIX) && done.includes(read(name).ticket)) localStorage.removeItem(name);
    for (const form of forms()) {
      const [draft, sent] = [read(nameOf(form)), isBack && JSON.parse(sessionStorage.getItem(nameOf(form)))];
      form.dataset.ticket ??= form.elements.once.value;
      if (sent && (!draft || draft.ticket === sent.ticket)) {
        restore(form, sent);
        form.elements.once.value = sent.ticket;
      } else if (draft && restore(form, draft)) offerToDiscard(form);
      form.dispatchEvent(new Event("restored", {bubbles: true}));
    }
  });
})();
