// htmx does nothing when a request fails, so say so. The notice goes once the same request succeeds.
const notice = document.getElementById("request-failure");
const REASONS = {
  0: "Splitdeck cannot be reached, so this page may be out of date. Check that it is running.",
  403: "That was not allowed, or this page has expired. Reload it and try again.",
  404: "That no longer exists. Reload the page.",
  503: "The console's database is not available, so this page may be out of date. Reload it to learn more.",
};
let failedPath = null;

function show({ detail }) {
  const status = detail.xhr.status;
  failedPath = detail.pathInfo.requestPath;
  notice.querySelector("span").textContent =
    REASONS[status] ?? `The request failed with error ${status}. The details are in the web server's log.`;
  notice.hidden = false;
}

document.addEventListener("htmx:responseError", show);
document.addEventListener("htmx:sendError", show);
document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  if (detail.xhr.status < 400 && detail.pathInfo.requestPath === failedPath) notice.hidden = true;
});
notice.querySelector("button").addEventListener("click", () => (notice.hidden = true));
