// Adds, removes and orders the jobs of a batch. Their order in the form is their sequence.
const list = document.querySelector("#batch-jobs");
const fields = document.querySelector("#batch-form").elements;

function changed(job, what) {
  const place = [...list.children].indexOf(job) + 1;
  const name = job.querySelector("input").value;
  document.querySelector("#job-announcement").textContent = `${name} ${what}${place ? ` ${place}` : ""}.`;
  list.dispatchEvent(new Event("change", { bubbles: true }));
}

fields.new_job.addEventListener("change", ({ target: picker }) => {
  if (!picker.value) return;
  const job = document.querySelector("#new-job").content.firstElementChild.cloneNode(true);
  job.querySelector("input").value = job.querySelector(".batch-job-name").textContent = picker.value;
  list.append(job);
  picker.tomselect.clear(true);
  picker.tomselect.blur();
  changed(job, "is job");
});

list.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (!button) return;
  const job = button.closest("li");
  if ("remove" in button.dataset) {
    const neighbour = job.nextElementSibling ?? job.previousElementSibling;
    job.remove();
    neighbour?.querySelector("[data-remove]").focus();
    changed(job, "is removed");
    return;
  }
  // The neighbour moves, so that the button keeps the focus.
  if (button.dataset.move === "up" && job.previousElementSibling) job.after(job.previousElementSibling);
  if (button.dataset.move === "down" && job.nextElementSibling) job.before(job.nextElementSibling);
  changed(job, "is now job");
});

// Integrations and batches cannot be mixed, so each type keeps its own list until the form is saved.
const setAside = new Map();
let holdsBatches = fields.type.value === "batch";
fields.type.addEventListener("change", () => {
  setAside.set(holdsBatches, [...list.children]);
  holdsBatches = fields.type.value === "batch";
  list.replaceChildren(...(setAside.get(holdsBatches) ?? []));
});

Sortable.create(list, {
  handle: ".batch-job-handle",
  animation: 150,
  forceFallback: true,
  onUpdate: ({ item }) => changed(item, "is now job"),
});
