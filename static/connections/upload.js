// Uploads files to the inbox one after another, each with its own line of progress.
const form = document.getElementById("upload");
const chooser = form.querySelector("input[type=file]");
const EXISTS = 409;
let queue = Promise.resolve();
let unfinished = 0;

function send(url, file, progress) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open(file ? "POST" : "GET", url);
    request.responseType = "json";
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.setRequestHeader("X-CSRFToken", form.elements.csrfmiddlewaretoken.value);
    request.upload.addEventListener("progress", (event) => (progress.value = event.loaded / (event.total || 1)));
    request.addEventListener("loadend", () => resolve({ status: request.status, problem: problemOf(request) }));
    request.send(file);
  });
}

function problemOf({ status, response }) {
  if (response) return response.problem;
  if (status === 0) return "It could not be sent. Check that it is a file, not a folder, and that Splitdeck is running.";
  if (status === 200) return "Your login has expired. Reload the page.";
  return `The upload failed with error ${status}.`;
}

async function upload(file, path, line, replace) {
  const progress = line.querySelector("progress");
  const url = `${form.action}?${new URLSearchParams({ path, size: file.size, replace })}`;
  report(line, "Uploading", { busy: true });
  let answer = await send(url, null, progress);
  if (!answer.problem) answer = await send(url, file, progress);
  report(line, answer.problem ?? "Uploaded", { refused: Boolean(answer.problem), asking: answer.status === EXISTS });
}

function refresh() {
  const { listUrl = location.href, list = "#results" } = form.dataset;
  return htmx.ajax("GET", listUrl, { target: list, select: list, swap: "outerHTML" });
}

function addAll(files) {
  const panel = form.closest("[role=tabpanel][hidden]");
  if (panel && files.length) document.querySelector(`[aria-controls="${panel.id}"]`).click();
  [...files].sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true })).forEach(add);
}

function report(line, text, { busy = false, refused = false, asking = false } = {}) {
  line.querySelector(".upload-state").textContent = text;
  line.querySelector("progress").hidden = !busy;
  line.querySelector(".btn-list").hidden = !asking;
  line.classList.toggle("is-refused", refused);
}

function add(file) {
  const path = [form.elements.folder.value, file.name].filter(Boolean).join("/");
  const line = form.querySelector("template").content.firstElementChild.cloneNode(true);
  const enqueue = (replace) => {
    report(line, "Waiting");
    unfinished += 1;
    queue = queue.then(() => upload(file, path, line, replace)).catch(console.error).then(() => (unfinished -= 1) || refresh()).catch(console.error);
  };
  line.querySelector(".upload-name").textContent = path;
  line.querySelector("[data-replace]").addEventListener("click", () => enqueue(true));
  line.querySelector("[data-keep]").addEventListener("click", () => report(line, "Not uploaded"));
  form.querySelector(".uploads").append(line);
  enqueue(false);
}

form.addEventListener("submit", (event) => event.preventDefault());
form.querySelector("[data-choose]").addEventListener("click", () => chooser.click());
chooser.addEventListener("change", () => {
  addAll(chooser.files);
  chooser.value = "";
});

// The whole page takes a drop: a near miss would make the browser leave it to open the file.
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  form.classList.add("is-dragged-over");
});
document.addEventListener("dragleave", () => form.classList.remove("is-dragged-over"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  form.classList.remove("is-dragged-over");
  addAll(event.dataTransfer.files);
});
window.addEventListener("beforeunload", (event) => unfinished && event.preventDefault());
