// Keeps a file's layout in step with the file, and the preview in step with a query as it is typed.
const reread = (id) => document.getElementById(id)?.dispatchEvent(new Event("reread"));
const TYPING_PAUSE = 700;

let typing;

document.addEventListener("change", ({ target: field }) => {
  if (field.name === "source-files") {
    const layout = document.getElementById("file-layout");
    htmx.ajax("POST", layout.getAttribute("hx-post"), { source: layout, values: { file_changed: 1 } });
  }
  if (["source-encoding", "source-layout"].includes(field.name)) reread("file-layout");
  if (field.closest(".fixed-fields")) reread("ruler-frame");
});

document.addEventListener("input", ({ target: field }) => {
  if (field.name !== "source-query") return;
  clearTimeout(typing);
  typing = setTimeout(() => reread("columns"), TYPING_PAUSE);
});

let scrolledTo = 0;

document.addEventListener("scroll", ({ target }) => target.id === "ruler" && (scrolledTo = target.scrollLeft), true);

document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target.id === "skip-rules") target.lastElementChild.querySelector("select").tomselect.focus();
  if (target.matches("#file-layout, #ruler-frame")) document.getElementById("ruler")?.scrollTo({ left: scrolledTo });
  if (target.id === "file-layout" && target.querySelector("[data-has-changed]")) {
    target.dispatchEvent(new Event("change", { bubbles: true }));
  }
});

document.addEventListener("uploaded", ({ detail: path }) => {
  document.querySelector('[name="source-kind"][value="file"]')?.click();
  const files = document.getElementById("id_source-files")?.tomselect;
  files?.clear(true); // a replaced file has the same name, and is read again all the same
  files?.addOption({ value: path, text: path });
  files?.addItem(path);
  const name = document.getElementById("id_name");
  if (!name.value && "isNew" in name.form.dataset) name.value = path.replace(/\.[^.]*$/, "");
});
