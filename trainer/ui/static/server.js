// Requests to `relnet ui`.

const headers = { Authorization: `Bearer ${encodeURIComponent(new URLSearchParams(location.search).get("token"))}` };

export async function call(route, body = {}) {
  const request = { method: "POST", headers, body: body instanceof Blob ? body : JSON.stringify(body) };
  const response = await fetch(`/api/${route}`, request).catch(() => {
    throw new Error("relnet ui does not answer. Is it still running?");
  });
  const reply = await response.json().catch(() => ({ message: `The server said ${response.status}.` }));
  if (!response.ok) throw Object.assign(new Error(reply.message), { isRefused: response.status === 400 });
  return reply;
}

const known = new Map();

// A version's rules, wordings and classes, which never change.
export async function knowledge({ task, version }) {
  const key = `${task} ${version}`;
  if (!known.has(key)) known.set(key, await call("rules", { task, version }));
  return known.get(key);
}
