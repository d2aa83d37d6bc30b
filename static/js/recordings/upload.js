/** The upload card: choosing or dropping files, and sending a few at a time. */
import { $, bindActions, counted, element } from "../dom.js";
import { Transfer } from "./transfer.js";

const AT_A_TIME = 3;
const card = $("#upload");
const settings = JSON.parse($("#upload-settings").textContent);
const queue = [];
const tally = { files: 0, finished: 0, arrived: 0, refused: 0, bytes: 0, sent: 0 };
let senders = 0;
let isOffline = false;
const transfer = new Transfer(card.dataset.url, settings.pieceBytes, (isDown) => {
  isOffline = isDown;
  show();
});

const say = (text) => ($("#upload-status").textContent = text);
const hasSuffix = (name, suffixes) => suffixes.some((suffix) => name.toLowerCase().endsWith(suffix));
const isLitter = (part) => part.startsWith(".") || settings.litter.includes(part.toLowerCase());
const amount = (bytes) => (bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(2)} GB`);

function add(chosen) {
  const wanted = chosen.filter(({ name }) => !name.split("/").some(isLitter));
  const audio = wanted.filter(({ name }) => hasSuffix(name, settings.audio));
  if (audio.length > settings.maxFiles) return say(`That is over ${counted(settings.maxFiles, "file")}. Choose fewer at a time.`);
  for (const { name } of wanted) if (hasSuffix(name, settings.foreign)) refuse(name, "This kind of file cannot be decoded. Convert it to WAV first.");
  if (!audio.length) return say("There is no WAV, FLAC, MP3 or Ogg file in what you chose.");
  for (const item of audio) {
    queue.push(item);
    tally.files += 1;
    tally.bytes += item.file.size;
  }
  $("#waiting")?.remove();
  $("#upload-next").hidden = true;
  while (senders < AT_A_TIME && queue.length) sendAll();
}

async function sendAll() {
  senders += 1;
  while (queue.length) {
    const { file, name } = queue.shift();
    let before = 0;
    const advance = (received) => {
      tally.sent += received - before;
      before = received;
      show();
    };
    try {
      if ((await transfer.send(file, name, advance)) === "arrived") tally.arrived += 1;
    } catch (error) {
      refuse(name, error.status === 401 ? "You were signed out. Sign in, and choose the files again." : error.message);
    }
    tally.finished += 1;
    advance(file.size);
  }
  senders -= 1;
  if (!senders) finish();
}

function refuse(name, reason) {
  tally.refused += 1;
  $("#upload-problems").hidden = false;
  $("#upload-problems").append(element("li", {}, element("b", {}, name), `: ${reason}`));
}

function show() {
  Object.assign($("#upload-progress"), { hidden: false, max: tally.bytes || 1, value: tally.sent });
  const done = `${tally.finished.toLocaleString("en")} of ${counted(tally.files, "file")}, ${amount(tally.sent)} of ${amount(tally.bytes)}.`;
  say(isOffline ? `The connection is down. Trying again… ${done}` : done);
}

function finish() {
  if (tally.arrived && !tally.refused) return location.assign(card.dataset.next);
  $("#upload-next").hidden = !tally.arrived;
  say(tally.refused ? `${counted(tally.arrived, "file")} arrived, and ${tally.refused} did not.` : "All of these were uploaded and registered before.");
}

async function filesIn(entry) {
  const name = entry.fullPath.slice(1);
  const ask = (method) => new Promise(method).catch(() => refuse(name, "It cannot be read."));
  if (isLitter(entry.name)) return [];
  if (entry.isFile) {
    const file = await ask((resolve, reject) => entry.file(resolve, reject));
    return file ? [{ file, name }] : [];
  }
  const reader = entry.createReader();
  const found = [];
  // A folder is listed a hundred entries at a time.
  for (let some; (some = await ask((resolve, reject) => reader.readEntries(resolve, reject)))?.length; ) {
    found.push(await Promise.all(some.map(filesIn)));
  }
  return found.flat(2);
}

bindActions({ choose: (button) => $(`#${button.value}`).click() }, card);
card.addEventListener("change", ({ target }) => {
  add([...target.files].map((file) => ({ file, name: file.webkitRelativePath || file.name })));
  target.value = "";
});
// The whole page takes a drop: one that missed the box would otherwise leave the page, and end the upload.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("#dropzone").classList.toggle("is-over", type === "dragover");
  });
}
document.addEventListener("drop", async ({ dataTransfer }) => {
  const entries = [...dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (entries.length) add((await Promise.all(entries.map(filesIn))).flat());
});
window.addEventListener("beforeunload", (event) => senders && event.preventDefault());
