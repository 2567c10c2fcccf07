// Scrolls only the pane, so that the instruction stays in view.
function reveal(element) {
  const pane = element.closest('.pane');
  const [own, frame] = [element, pane].map((box) => box.getBoundingClientRect());
  pane.scrollTop += own.top - frame.top - Math.max(32, (frame.height - own.height) / 2);
}

function choose(link) {
  document.querySelectorAll('.lit').forEach((element) => element.classList.remove('lit'));
  link.closest('tr').classList.add('lit');
  for (const element of [link.hash.slice(1), link.dataset.line].map((id) => document.getElementById(id))) {
    if (element) {
      element.classList.add('lit');
      reveal(element);
    }
  }
}

for (const table of document.querySelectorAll('table')) {
  const links = [...table.querySelectorAll('a')];
  links.forEach((link, index) => {
    // One stop of the tab key for the whole table.
    link.tabIndex = index === 0 ? 0 : -1;
    link.closest('tr').addEventListener('click', (event) => {
      event.preventDefault();
      link.focus();
      choose(link);
    });
    link.addEventListener('focus', () => choose(link));
    link.addEventListener('keydown', (event) => {
      const next = links[{ ArrowDown: index + 1, ArrowUp: index - 1, Home: 0, End: links.length - 1 }[event.key]];
      if (next) {
        event.preventDefault();
        next.focus();
        choose(next);
      }
    });
  });
}
