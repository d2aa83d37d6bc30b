/** Sending one file in pieces. The server says how much it has, so any attempt goes on from there. */
import { ApiError } from "../api.js";

const SAMPLE_BYTES = 4096;
const SMALLEST_PIECE = 256 * 1024;
const QUICK_MS = 3000;
const PATIENCE_MS = 120_000;
const LONGEST_PAUSE_MS = 15_000;

export class Transfer {
  #pieceBytes = SMALLEST_PIECE * 4;

  /** `onTrouble` is told whether the connection is down. */
  constructor(url, largestPiece, onTrouble) {
    Object.assign(this, { url, largestPiece, onTrouble });
  }

  /** Resolves with the file's state on the server. Rejects only where trying again is no use. */
  async send(file, name, onProgress) {
    const offer = JSON.stringify({ name, size: file.size, mark: await markOf(file) });
    let { id, received, state } = await this.#insist(() => call(this.url, "POST", "application/json", offer));
    onProgress(received);
    while (state === "partial") {
      ({ received, state } = await this.#insist(() => this.#sendPiece(file, id, received)));
      onProgress(received);
    }
    return state;
  }

  /** Pieces grow on a fast line and shrink on a poor one, where a drop then costs little. */
  async #sendPiece(file, id, offset) {
    const piece = await bytesOf(file, offset, this.#pieceBytes);
    const began = performance.now();
    const answer = await call(`${this.url}${id}/?offset=${offset}`, "PUT", "application/octet-stream", piece);
    if (performance.now() - began < QUICK_MS) this.#pieceBytes = Math.min(this.#pieceBytes * 2, this.largestPiece);
    return answer;
  }

  async #insist(attempt) {
    for (let pause = 500; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      try {
        const answer = await attempt();
        this.onTrouble(false);
        return answer;
      } catch (error) {
        // 413 is a proxy that wants smaller pieces.
        const mayPass = error.status >= 500 || (error.status === 413 && this.#pieceBytes > SMALLEST_PIECE);
        if (error instanceof Unreadable || (error instanceof ApiError && !mayPass)) throw error;
        this.#pieceBytes = Math.max(this.#pieceBytes / 2, SMALLEST_PIECE);
        if (error.status === 413) this.largestPiece = this.#pieceBytes;
        else this.onTrouble(true);
        await new Promise((resolve) => setTimeout(resolve, pause));
      }
    }
  }
}

class Unreadable extends Error {}

async function bytesOf(file, offset, length) {
  try {
    return await file.slice(offset, offset + length).arrayBuffer();
  } catch {
    throw new Unreadable("It cannot be read. It has changed, or its card was taken out.");
  }
}

/** Two recorders on one schedule write files of the same name, size and date. Samples of the sound tell them apart. */
async function markOf(file) {
  let hash = 0x811c9dc5; // FNV-1a, because crypto.subtle is missing on a plain-HTTP network.
  for (const share of [0, 0.5, 1]) {
    const offset = Math.floor(Math.max(0, file.size - SAMPLE_BYTES) * share);
    for (const byte of new Uint8Array(await bytesOf(file, offset, SAMPLE_BYTES))) hash = Math.imul(hash ^ byte, 0x01000193);
  }
  return `${file.lastModified}-${hash >>> 0}`;
}

async function call(url, method, type, body) {
  const csrf = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";
  const headers = { "Content-Type": type, "X-CSRFToken": csrf, "X-Pamqa-User": document.body.dataset.user };
  const response = await fetch(url, { method, body, headers, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new ApiError(response.status, await response.json().catch(() => ""));
  return response.json();
}
