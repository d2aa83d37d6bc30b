/**
 * Asks for a task's first pictures and sound before the screen needs them, so that they wait in the browser's cache.
 * Their size is known only once the screen is laid out, so this repeats what the last task of the same kind asked for.
 * It imports nothing, and so runs while the page is still being read.
 */
const storeOf = (kind) => `pamqa.first-requests.${kind}`;

export function rememberRequests({ url, kind }, addresses) {
  localStorage.setItem(storeOf(kind), JSON.stringify(addresses.map((address) => address.slice(url.length))));
}

export function headStart({ url, kind }) {
  for (const request of JSON.parse(localStorage.getItem(storeOf(kind))) ?? []) {
    fetch(url + request).then((response) => response.blob()).catch(() => {});
  }
}

const coming = document.querySelector("meta[name=head-start]");
if (coming) headStart(coming.dataset);
