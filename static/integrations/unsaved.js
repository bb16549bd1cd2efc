// Warns before changes to the form #editor are left behind, and shows a refusal until its field is changed.
let hasUnsavedChanges = false;

function forgetRefusal(field) {
  document.getElementById(`id_${field.name}_error`)?.remove();
  for (const marked of [field, field.tomselect?.wrapper, field.tomselect?.control_input]) {
    marked?.classList.remove("is-invalid");
    marked?.removeAttribute("aria-invalid");
  }
}

document.addEventListener("change", ({ target: field }) => {
  if (field.closest(".ts-wrapper") || !field.closest("#editor")) return; // a picker's search text is no change
  hasUnsavedChanges = true;
  forgetRefusal(field);
});
document.addEventListener("filterchange", () => (hasUnsavedChanges = true));

document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target.id === "editor") target.querySelector(".invalid-feedback, .alert-danger")?.scrollIntoView({ block: "center" });
});

document.addEventListener("htmx:beforeOnLoad", ({ target, detail }) => {
  if (target.id === "editor" && detail.xhr.getResponseHeader("HX-Redirect")) hasUnsavedChanges = false;
});
window.addEventListener("beforeunload", (event) => hasUnsavedChanges && event.preventDefault());
