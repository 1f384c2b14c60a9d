// This browser's pairing. Its key can sign and can never be read, and no cookie would carry it to another port.

/** @typedef {{ id: string, key: CryptoKey }} Device */

const bytesOf = (/** @type {string} */ text) => new TextEncoder().encode(text);

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function settled(request) {
  return new Promise((resolve, reject) => {
    request.addEventListener("success", () => resolve(request.result));
    request.addEventListener("error", () => reject(request.error));
  });
}

/** @param {IDBTransactionMode} mode */
async function shelf(mode) {
  const opening = indexedDB.open("nibiru");
  opening.addEventListener("upgradeneeded", () => opening.result.createObjectStore("access"));
  return (await settled(opening)).transaction("access", mode).objectStore("access");
}

function deviceName() {
  const named = (/** @type {string[]} */ names) => names.find((name) => navigator.userAgent.includes(name));
  const browser = named(["Edg", "Firefox", "Chrome", "Safari"])?.replace("Edg", "Edge") ?? "A browser";
  return `${browser} on ${named(["iPhone", "iPad", "Android", "Mac", "Windows", "Linux"]) ?? "another system"}`;
}

/**
 * @param {string} code
 * @returns {Promise<Device | undefined>}
 */
async function pair(code) {
  const body = JSON.stringify({ code, name: deviceName() });
  const response = await fetch("/pair", { method: "POST", headers: { "content-type": "application/json" }, body });
  if (!response.ok) return undefined;
  const { id, key } = await response.json();
  const device = { id, key: await crypto.subtle.importKey("raw", bytesOf(key), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]) };
  await settled((await shelf("readwrite")).put(device, "device"));
  return device;
}

/** @param {Device | undefined} device */
async function challengeFor(device) {
  const response = device && (await fetch("/challenge", { method: "POST", body: device.id }));
  if (!response || response.status === 401) return undefined;
  if (!response.ok) throw new Error(`the app answered ${response.status}`);
  return response.text();
}

/**
 * @param {Device} device
 * @param {string} text
 */
async function sign(device, text) {
  const signature = new Uint8Array(await crypto.subtle.sign("HMAC", device.key, bytesOf(text)));
  return btoa(String.fromCharCode(...signature)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/**
 * The address of a socket, and the greeting that only the real app can send on it. Nothing if this browser is not paired.
 * @param {string | null} code
 */
export async function admission(code) {
  /** @type {Device | undefined} */
  let device = await settled((await shelf("readonly")).get("device"));
  let challenge = await challengeFor(device);
  if (!challenge && code) {
    device = await pair(code);
    challenge = await challengeFor(device);
  }
  if (!device || !challenge) return undefined;
  const question = crypto.randomUUID();
  const signature = await sign(device, `device ${location.origin} ${challenge}`);
  const query = new URLSearchParams({ device: device.id, challenge, signature, question });
  return { url: `${location.origin.replace("http", "ws")}/socket?${query}`, greeting: await sign(device, `app ${location.origin} ${question}`) };
}
