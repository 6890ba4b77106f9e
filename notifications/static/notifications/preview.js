// The email is posted into its frame, so that it arrives under a policy of its own that allows its styles.
"use strict";

document.addEventListener("shown", (event) => {
  const carrier = Object.assign(document.createElement("form"), {
    method: "post", action: event.target.dataset.emailUrl, target: "email-preview", hidden: true,
  });
  for (const [name, value] of event.detail) {
    carrier.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
  }
  document.body.append(carrier);
  carrier.submit();
  carrier.remove();
});
