// Keeps the template form's preview in step with what is typed.
"use strict";

window.addEventListener("load", () => {
  const preview = document.getElementById("preview");
  if (!preview) return;
  const form = preview.closest("form");
  let timer;
  let latest = 0;

  // The email is posted into its frame, so that it arrives under a policy of its own that allows its styles.
  function showEmail(fields) {
    const carrier = Object.assign(document.createElement("form"), {
      method: "post", action: preview.dataset.emailUrl, target: "email-preview", hidden: true,
    });
    for (const [name, value] of fields) {
      carrier.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
    }
    document.body.append(carrier);
    carrier.submit();
    carrier.remove();
  }

  async function refresh() {
    const body = new FormData(form);
    const mine = ++latest;
    const response = await fetch(preview.dataset.url, { method: "POST", body }).catch(() => null);
    // A redirect is the login page, after the session has ended.
    if (!response?.ok || response.redirected) return;
    const html = await response.text();
    if (mine !== latest) return;
    preview.innerHTML = html;
    showEmail(body);
  }

  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(refresh, 300);
  });
  refresh();
});
