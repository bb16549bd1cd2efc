// The editor's marks, clear region and checks.
const byId = (id) => document.getElementById(id);
const reread = (id) => byId(id)?.dispatchEvent(new Event("reread"));
const changed = (field) => field.dispatchEvent(new Event("change", { bubbles: true }));

function useReplace() {
  const replace = document.querySelector('[name="export_mode"][value="replace"]');
  replace.checked = true;
  changed(replace);
  return replace;
}

// Chosen columns start as the marked ones, so that a whole-year clear is one column taken away.
function startFromMarks() {
  const columns = byId("id_target-clear_region").tomselect;
  const marked = [...document.querySelectorAll("[data-marked-column]")].map((chip) => chip.textContent);
  if (columns.items.length || !marked.length) return;
  columns.addOptions(marked.map((name) => ({ value: name, text: name })));
  columns.setValue(marked);
}

function removeCheck(check) {
  htmx.swap(check, "", { swapStyle: "delete" });
  byId("add-check").focus();
  changed(byId("add-check"));
}

document.addEventListener("change", ({ target: field }) => {
  if (field.closest(".ts-wrapper")) return;
  if (field.name === "target-clears" && field.value === "columns") startFromMarks();
  if (["target-clears", "target-clear_region"].includes(field.name)) reread("region-rows");
  if (field.matches('#columns *, [name^="target-mark_"], [name^="target-clear"], [name="export_mode"]')) {
    reread("region-state");
  }
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("#use-replace")) useReplace().focus();
  if (target.closest("[data-remove-check]")) removeCheck(target.closest(".check"));
});

document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target.id === "checks") target.lastElementChild.querySelector("select").focus();
  const hasMode = document.querySelector('[name="export_mode"]:checked');
  if (target.id === "region-state" && byId("use-replace") && !hasMode) useReplace();
});
