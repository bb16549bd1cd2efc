document.getElementById("tick-all")?.addEventListener("change", ({ target }) => {
  for (const box of target.form.querySelectorAll('[name^="ticked-"]')) box.checked = target.checked;
});

// A second click would try to add the same rules, or start a second run.
for (const form of document.querySelectorAll('main form[method="post"]')) {
  form.addEventListener("submit", (event) => {
    if (form.ariaBusy === "true") event.preventDefault();
    form.ariaBusy = "true";
  });
  addEventListener("pageshow", () => (form.ariaBusy = null));
}
