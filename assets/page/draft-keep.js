// Signing in leaves the page, so what the forms hold is kept in this tab until it comes back.
(...values) => {
  sessionStorage.setItem("sidelight-draft", JSON.stringify(values));
}
