// Keeps the reminder form's list of next occurrences in step with what is typed.
"use strict";

window.addEventListener("load", () => {
  const preview = document.getElementById("preview");
  if (!preview) return;
  const form = preview.closest("form");
  let timer;
  let latest = 0;

  async function refresh() {
    if (!form.elements.trigger_time.value) return;
    const body = new FormData(form);
    if (!body.has("user")) body.set("user", preview.dataset.user);
    const mine = ++latest;
    const response = await fetch(preview.dataset.url, { method: "POST", body });
    const html = await response.text();
    // A redirect is the login page, after the session has ended.
    if (mine === latest && response.ok && !response.redirected) preview.innerHTML = html;
  }

  // The user picker announces a choice through jQuery only.
  django.jQuery(form).on("input change", () => {
    clearTimeout(timer);
    timer = setTimeout(refresh, 250);
  });
  refresh();
});
