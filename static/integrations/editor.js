// Keeps the editor's fragments in step with its fields. The fields themselves are not replaced under the typist.
const byId = (id) => document.getElementById(id);
const reread = (...ids) => ids.forEach((id) => byId(id)?.dispatchEvent(new Event("reread")));
const includedBoxes = () => [...document.querySelectorAll("#columns .included")];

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

function usePrimaryKey() {
  const names = [...document.querySelectorAll("[data-key-column]")].map((chip) => chip.textContent);
  const key = byId("id_target-key").tomselect;
  key.addOptions(names.map((name) => ({ value: name, text: name })));
  key.setValue(names);
}

document.addEventListener("change", ({ target: field }) => {
  if (field.closest(".ts-wrapper")) return; // only the search text of a picker
  if (!field.closest("#editor") || field.closest(".path-picker")) return;
  if (field.closest("#columns")) columnsEdited(field);
  if (field.closest("#source") && field.name !== "source-max_rows_per_query") reread("columns");
  if (field.closest("#skip-rules, #filters, #columns, #pov, #id_target-amounts")) reread("sample");
  if (field.matches("#columns *, #pov *, #target *")) reread("target-state");
  if (field.matches('[name="destination-kind"], [name="destination-dimension"]')) reread("columns");
});

for (const name of ["filterchange", "povchange"]) document.addEventListener(name, () => reread("sample"));

document.addEventListener("click", ({ target }) => {
  if (target.closest("#use-primary-key")) usePrimaryKey();
});

document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target.id === "columns") reread("sample", "target-state");
  showEveryColumn();
});
showEveryColumn();
