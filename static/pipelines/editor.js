// Shows the sections of the job editor that its type and method have, and asks for a new preview when they change.
function showSections(form) {
  const entered = new FormData(form);
  for (const section of form.querySelectorAll("[data-types]")) {
    section.hidden = !section.dataset.types.split(" ").includes(entered.get("type"));
    const when = new URLSearchParams(section.dataset.when);
    section.hidden ||= [...when.keys()].some((name) => !when.getAll(name).includes(entered.get(name)));
  }
}

function clearFault(field) {
  field.closest("fieldset")?.querySelector(":scope > .invalid-feedback")?.remove();
  document.getElementById(`${field.id}_error`)?.remove();
  for (const marked of field.parentElement.querySelectorAll(".is-invalid, [aria-invalid]")) {
    marked.classList.remove("is-invalid");
    marked.removeAttribute("aria-invalid");
  }
}

document.addEventListener("input", ({ target: field }) => {
  if (!field.closest("#card-form") || field.closest(".ts-wrapper")) return; // or only a picker's search text
  clearFault(field);
  if (!field.closest("[data-previewed]")) return;
  showSections(field.closest("form"));
  document.getElementById("job-preview").dispatchEvent(new Event("reread"));
});

// A ticked box stays enabled beside its reason, so that a setting is never dropped unasked.
document.addEventListener("htmx:afterSwap", ({ target: reason }) => {
  if (reason.id !== "publish-each-reason") return;
  const box = reason.closest("form").elements.publish_each;
  box.disabled = reason.childElementCount > 0 && !box.checked;
});
