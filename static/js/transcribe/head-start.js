/**
 * Asks for a task's first pictures and sound before the screen needs them, so that they wait in the browser's cache.
 * Their size is known only once the screen is laid out, so this repeats what the last task of the same kind asked for.
 * It is not a module, because a module would wait for that layout too.
 */
{
  const storeOf = (kind) => `pamqa.first-requests.${kind}`;
  const headStart = ({ url, kind }) => {
    if (!url) return;
    for (const request of JSON.parse(localStorage.getItem(storeOf(kind))) ?? []) {
      fetch(url + request).then((response) => response.blob()).catch(() => {});
    }
  };
  addEventListener("task-coming", ({ detail }) => headStart(detail));
  addEventListener("task-opened", ({ detail: { url, kind, addresses } }) => {
    localStorage.setItem(storeOf(kind), JSON.stringify(addresses.map((address) => address.slice(url.length))));
  });
  headStart(document.currentScript.dataset);
}
