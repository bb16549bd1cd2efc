// A check box with data-ticks="name" ticks every box of that name in its table.
document.addEventListener("change", ({ target }) => {
  if (!target.dataset.ticks) return;
  for (const box of target.closest("table").querySelectorAll(`[name="${target.dataset.ticks}"]`)) {
    box.checked = target.checked;
  }
});
