() => {
  const result = document.getElementById("pg-result");
  setTimeout(() => result.querySelector(".pg") && result.scrollIntoView({ behavior: "smooth" }), 100);
}
