// Keeps the editor's fragments in step with its fields. The fields themselves are not replaced under the typist.
const byId = (id) => document.getElementById(id);
const reread = (...ids) => ids.forEach((id) => byId(id).dispatchEvent(new Event("reread")));
const includedBoxes = () => [...document.querySelectorAll("#columns .included")];

let hasUnsavedChanges = false;

function showEveryColumn() {
  const every = byId("every-column");
  if (!every) return;
  const ticked = includedBoxes().filter((box) => box.checked).length;
  every.checked = ticked === includedBoxes().length;
  every.indeterminate = ticked > 0 && !every.checked;
}

function columnsEdited(field) {
  byId("id_columns_edited").value = "True";
  if (field.id === "every-column") includedBoxes().forEach((box) => (box.checked = field.checked));
  showEveryColumn();
  // An answer that is on its way knows nothing of this edit, and would undo it.
  if (byId("columns").classList.contains("htmx-request")) reread("columns");
}

function forgetRefusal(field) {
  byId(`id_${field.name}_error`)?.remove();
  for (const marked of [field, field.tomselect?.wrapper, field.tomselect?.control_input]) {
    marked?.classList.remove("is-invalid");
    marked?.removeAttribute("aria-invalid");
  }
}

function removeCondition(condition) {
  const filter = condition.closest(".filter");
  const isLast = filter.querySelectorAll(".condition").length === 1;
  const adding = byId(filter.closest("#skip-rules") ? "add-skip-rule" : "add-filter");
  htmx.swap(isLast ? filter : condition, "", { swapStyle: "delete" });
  (isLast ? adding : filter.querySelector(".operator")).focus();
  hasUnsavedChanges = true;
  reread("sample");
}

function usePrimaryKey() {
  const names = [...document.querySelectorAll("[data-key-column]")].map((chip) => chip.textContent);
  const key = byId("id_target-key").tomselect;
  key.addOptions(names.map((name) => ({ value: name, text: name })));
  key.setValue(names);
}

document.addEventListener("change", ({ target: field }) => {
  if (field.closest(".ts-wrapper")) return; // only the search text of a picker
  if (!field.closest("#editor")) return;
  hasUnsavedChanges = true;
  forgetRefusal(field);
  if (field.closest("#columns")) columnsEdited(field);
  if (field.closest("#source") && field.name !== "source-max_rows_per_query") reread("columns");
  if (field.closest("#skip-rules, #filters, #columns, #pov, #id_target-amounts")) reread("sample");
  if (field.matches("#columns *, #id_target-connection, #id_target-table")) reread("target-state");
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-remove-condition]")) removeCondition(target.closest(".condition"));
  if (target.closest("#use-primary-key")) usePrimaryKey();
});

document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target.id === "columns") reread("sample", "target-state");
  if (target.id === "filters") target.lastElementChild.querySelector("select").tomselect.focus();
  if (target.matches(".conditions")) target.lastElementChild.querySelector(".operator").focus();
  if (target.id === "editor") target.querySelector(".invalid-feedback, .alert-danger")?.scrollIntoView({ block: "center" });
  showEveryColumn();
});
showEveryColumn();

document.addEventListener("htmx:beforeOnLoad", ({ target, detail }) => {
  if (target.id === "editor" && detail.xhr.getResponseHeader("HX-Redirect")) hasUnsavedChanges = false;
});
window.addEventListener("beforeunload", (event) => hasUnsavedChanges && event.preventDefault());
