const PATIENCE_MS = 20_000;

export class ApiError extends Error {
  constructor(status, body) {
    const words = (value) => (typeof value === "string" ? value : Object.values(value ?? {}).map(words).join(" "));
    super(words(body) || `The server answered ${status}.`);
    this.status = status;
  }

  /** Whether the server has decided against the request, so that sending it again is no use. */
  get isFinal() {
    return [400, 404, 405].includes(this.status) || (this.status === 403 && !this.message.startsWith("CSRF"));
  }
}

export async function request(url, { method = "GET", body, keepalive = false } = {}) {
  // Read each time, because signing in again changes it.
  const csrf = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";
  const response = await fetch(url, {
    method,
    keepalive,
    body: body && JSON.stringify(body),
    headers: { "Content-Type": "application/json", "X-CSRFToken": csrf, "X-Pamqa-User": document.body.dataset.user },
    redirect: "error",
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (!response.ok) throw new ApiError(response.status, await response.json().catch(() => ""));
  return response;
}

export async function getJson(url) {
  const response = await request(url);
  return response.status === 204 ? null : response.json();
}

/** A random UUID. crypto.randomUUID is missing on a plain-HTTP network, as in a field camp. */
export function newKey() {
  const hex = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  return hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
