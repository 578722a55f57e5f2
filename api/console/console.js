// Shortcuts only. Every page works without this script.
"use strict";

// "/" goes to the search box, and j and k go down and up the rows of the page.
addEventListener("keydown", (event) => {
  if (event.target.matches("input, select, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { j: 1, k: -1 }[event.key];
  if (event.key === "/") {
    event.preventDefault();
    document.querySelector("#search")?.select();
  } else if (step) {
    const rows = [...document.querySelectorAll("main tbody tr")].filter((row) => row.querySelector("a"));
    rows[rows.indexOf(document.activeElement.closest("tr")) + step]?.querySelector("a").focus();
  }
});

// The server acts once on a form that moves money. This spares the other forms a double click too.
addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (event.timeStamp - form.submittedAt < 2000) event.preventDefault();
  else form.submittedAt = event.timeStamp;
});

document.querySelector("#zones")?.prepend(new Option(Intl.DateTimeFormat().resolvedOptions().timeZone));

// On a narrow screen these rows scroll, and their current entry may be out of sight.
for (const current of document.querySelectorAll("nav [aria-current], .tabs [aria-current=true]")) {
  current.parentElement.scrollLeft = current.offsetLeft - 120;
}
