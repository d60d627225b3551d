element.addEventListener("click", async (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  if ("pick" in button.dataset) trigger("select", { pick: button.dataset.pick });
  if ("copy" in button.dataset) {
    await navigator.clipboard.writeText(button.dataset.copy);
    button.textContent = "Copied";
  }
});
