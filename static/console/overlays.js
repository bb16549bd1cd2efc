// Opens the modal or the side panel when htmx fills it, and hands the focus back when it closes.
function overlay(content, frame, Component) {
  const component = Component.getOrCreateInstance(frame);
  let opener = null;
  let isRefilled = false; // since it began to close

  const focusInside = () => {
    const first = content.querySelector("[aria-invalid=true]") ?? content.querySelector("[autofocus]");
    (first?.tomselect ?? first ?? frame).focus();
  };

  document.addEventListener("htmx:afterSettle", (event) => {
    if (event.target !== content) return;
    if (frame.classList.contains("show")) return focusInside();
    opener = event.detail.requestConfig.elt;
    component.show();
  });
  frame.addEventListener(`shown.bs.${Component.NAME}`, focusInside);
  content.addEventListener("htmx:afterSwap", (event) => (isRefilled ||= event.target === content));
  frame.addEventListener(`hide.bs.${Component.NAME}`, () => (isRefilled = false));
  frame.addEventListener(`hidden.bs.${Component.NAME}`, () => {
    if (isRefilled) return component.show();
    content.replaceChildren();
    // Polling may have replaced the opener with its twin.
    (opener.isConnected ? opener : document.getElementById(opener.id))?.focus();
  });
  document.addEventListener("dismiss", () => component.hide());
}

const modal = document.getElementById("modal");
const panel = document.getElementById("panel");
overlay(modal, modal.closest(".modal"), tabler.Modal);
overlay(panel, panel, tabler.Offcanvas);
