// Requests to the server, which holds the search.

const LOST = "The server does not answer. Your picks so far are saved: start it again, then retry.";

export async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body && post).catch(() => Promise.reject(new Error(LOST)));
  if (response.status === 403) throw new Error("Open the address that the server printed.");
  if (response.status === 500) throw new Error("Something failed; the terminal says what.");
  return response;
}

export async function query(topic, details = {}) {
  const { answer, error } = await (await request(`query/${topic}`, details)).json();
  if (error) throw new Error(error);
  return answer;
}
