// The server refuses a file that is too large as well, but a browser would try to send all of it first.
const input = document.querySelector("input[data-limit]");
input.addEventListener("change", () => {
  input.setCustomValidity(input.files[0]?.size > Number(input.dataset.limit) ? input.dataset.refusal : "");
  input.reportValidity();
});
