const box = document.getElementById("filter");

function filterCards() {
  const words = box.value.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const group of document.querySelectorAll(".group")) {
    let matches = 0;
    for (const card of group.querySelectorAll(".card")) {
      const key = card.dataset.key.toLowerCase();
      card.hidden = !words.every((word) => key.includes(word));
      matches += !card.hidden;
    }
    group.hidden = matches === 0;
    group.open ||= box.value !== "";
    group.querySelector("summary span").textContent = matches;
    shown += matches;
  }
  const total = document.querySelectorAll(".card").length;
  document.getElementById("count").textContent = `${shown} of ${total}`;
}

box.addEventListener("input", filterCards);
filterCards();
