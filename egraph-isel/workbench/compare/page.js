const table = document.querySelector('table');

table.querySelectorAll('th').forEach((head, column) => {
  head.addEventListener('click', () => {
    const direction = head.ariaSort === 'ascending' ? -1 : 1;
    table.querySelectorAll('th').forEach((other) => other.removeAttribute('aria-sort'));
    head.ariaSort = direction === 1 ? 'ascending' : 'descending';
    const key = (body) => {
      const cell = body.rows[0].cells[column];
      return cell.classList.contains('number') ? Number(cell.textContent) : cell.textContent;
    };
    const keyed = [...table.tBodies].map((body) => [key(body), body]);
    keyed.sort(([one], [other]) => direction * ((one > other) - (one < other)));
    keyed.forEach(([, body]) => table.append(body));
  });
});

for (const button of table.querySelectorAll('td button')) {
  button.addEventListener('click', () => {
    const listings = button.closest('tbody').rows[1];
    listings.hidden = !listings.hidden;
    button.ariaExpanded = !listings.hidden;
  });
}
