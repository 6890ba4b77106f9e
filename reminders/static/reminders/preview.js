// The next occurrences need a time, and the user for their zone. An existing reminder's form has no field for the user.
"use strict";

document.addEventListener("asking", (event) => {
  const fields = event.detail;
  if (!fields.get("trigger_time")) event.preventDefault();
  if (!fields.has("user")) fields.set("user", event.target.dataset.user);
});
