// Switches the tabs of a batch, and shows the fields that fit its type and its other choices.
const card = document.querySelector("#batch");
const form = document.querySelector("#batch-form");
const fields = form.elements;
const tabs = () => [...card.querySelectorAll("[data-tab]:not([hidden])")];

function open(tab) {
  for (const each of card.querySelectorAll("[data-tab]")) {
    each.ariaSelected = each === tab;
    each.tabIndex = each === tab ? 0 : -1;
    document.getElementById(each.getAttribute("aria-controls")).hidden = each !== tab;
  }
  fields.tab.value = tab.dataset.tab;
}

function showWhatFits() {
  for (const part of card.querySelectorAll("[data-types], [data-when]")) {
    const [name, value] = part.dataset.when?.split("=") ?? [];
    const fitsType = part.dataset.types?.split(" ").includes(fields.type.value) ?? true;
    part.hidden = !fitsType || Boolean(name && fields[name].value !== value);
  }
  const periods = [fields.start_period, fields.end_period, fields.start_date, fields.end_date];
  const hasPeriod = periods.some((field) => field.value);
  fields.pov_period.disabled = hasPeriod && !fields.pov_period.checked;
  for (const field of periods) {
    const isOff = fields.pov_period.checked && !hasPeriod;
    field.disabled = isOff;
    field.tomselect?.setDisabled(isOff);
  }
}

function noteUnsaved() {
  document.querySelector("#unsaved").hidden = false;
  document.querySelector("#run-batch")?.setAttribute("disabled", "");
}

form.addEventListener("change", ({ target }) => {
  // A period is given by its name or by a date, not both.
  const [, edge, by] = target.name?.match(/^(start|end)_(period|date)$/) ?? [];
  if (by === "period" && target.value) fields[`${edge}_date`].value = "";
  if (by === "date" && target.value) fields[`${edge}_period`].tomselect.setValue("", true);
  showWhatFits();
  noteUnsaved();
});

card.querySelector("[role=tablist]").addEventListener("click", ({ target }) => {
  if (!target.dataset.tab) return;
  open(target);
  const address = new URL(location);
  address.searchParams.set("tab", target.dataset.tab);
  history.replaceState(null, "", address);
});

card.querySelector("[role=tablist]").addEventListener("keydown", ({ key, target }) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  const next = step && tabs().at((tabs().indexOf(target) + step) % tabs().length);
  if (!next) return;
  next.focus();
  next.click();
});

showWhatFits();
open(tabs().find((tab) => tab.ariaSelected === "true") ?? tabs()[0]);
if ("unsaved" in form.dataset) noteUnsaved();
