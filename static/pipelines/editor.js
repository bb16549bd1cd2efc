// Shows the sections of the job editor that its type and method have, and asks for a new preview when they change.
function showSections(form) {
  const entered = new FormData(form);
  for (const section of form.querySelectorAll("[data-types]")) {
    const { types, method } = section.dataset;
    section.hidden = !types.split(" ").includes(entered.get("type")) || ![entered.get("method"), ""].includes(method);
  }
}

document.addEventListener("input", ({ target: field }) => {
  if (!field.closest("[data-previewed]") || field.closest(".ts-wrapper")) return; // or only a picker's search text
  showSections(field.form);
  document.getElementById("job-preview").dispatchEvent(new Event("reread"));
});
