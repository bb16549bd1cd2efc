// Turns each select that console.forms.Picker renders into a list that can be searched.
function enhance(select) {
  const { placeholder, new: newLabel } = select.dataset;
  new TomSelect(select, {
    placeholder,
    hidePlaceholder: true,
    maxOptions: 200,
    create: Boolean(newLabel),
    createOnBlur: true,
    clearAfterSelect: true,
    refreshThrottle: 0,
    plugins: select.multiple ? ["remove_button"] : [],
    render: {
      option_create: ({ input }, escape) => `<div class="create">${escape(newLabel)} <b>${escape(input)}</b></div>`,
    },
  });
}

function enhanceAll() {
  document.querySelectorAll("select[data-picker]:not(.tomselected)").forEach(enhance);
}

enhanceAll();
document.addEventListener("htmx:afterSwap", enhanceAll);
document.addEventListener("htmx:beforeCleanupElement", (event) => event.target.tomselect?.destroy());
