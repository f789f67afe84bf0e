// Requests to the REST API of the server that the page came from, with the cluster's token if the user has given it.

const tokenKey = "weir-token";
const patienceMillis = 15_000;

export class ApiError extends Error {
  /**
   * @param {number} status 0 if there was no reply.
   * @param {string} message
   * @param {string} [leader] The leader's origin, if a standby has answered.
   */
  constructor(status, message, leader = "") {
    super(message);
    this.status = status;
    this.leader = leader;
  }

  /** Whether the same request may work later. */
  get isPassing() {
    return this.status === 0 || this.status === 503;
  }
}

export const token = {
  isGiven: () => sessionStorage.getItem(tokenKey) !== null,
  /** @param {string} text */
  give: (text) => sessionStorage.setItem(tokenKey, text),
  forget: () => sessionStorage.removeItem(tokenKey),
};

/** @param {Response} reply @param {ArrayBuffer} bytes */
function errorOf(reply, bytes) {
  const isJson = reply.headers.get("Content-Type") === "application/json";
  const message = isJson ? parse(bytes).errors[0] : `the server answers with HTTP status ${reply.status}`;
  const location = reply.headers.get("Weir-Location") ?? "";
  return new ApiError(reply.status, message, /^https?:\/\/[^/]+/.exec(location)?.[0]);
}

/** @param {ArrayBuffer} bytes */
const parse = (bytes) => JSON.parse(new TextDecoder().decode(bytes));

/**
 * Throws an ApiError unless the request succeeds.
 * @param {string} method
 * @param {string} path Relative, such as "jobs/overview".
 * @param {FormData | object} [body]
 */
export async function send(method, path, body) {
  const headers = new Headers({ "Weir-Redirect": "manual" });
  if (token.isGiven()) headers.set("Authorization", `Bearer ${sessionStorage.getItem(tokenKey)}`);
  const isUpload = body instanceof FormData;
  /** @returns {never} */
  const unanswered = () => {
    throw new ApiError(0, `${location.host} does not answer`);
  };
  const reply = await fetch(path, {
    method,
    headers,
    body: isUpload ? body : JSON.stringify(body),
    signal: isUpload ? null : AbortSignal.timeout(patienceMillis),
    keepalive: method === "PATCH", // a cancel outlives the page
  }).catch(unanswered);
  const bytes = await reply.arrayBuffer().catch(unanswered);
  if (!reply.ok) throw errorOf(reply, bytes);
  return { bytes, headers: reply.headers };
}

/** @param {string} path @returns {Promise<any>} */
export const get = async (path) => parse((await send("GET", path)).bytes);

/** For a job or an operation. With it, a request is safe to repeat. */
export const drawId = () => crypto.randomUUID().replaceAll("-", "");

/** @param {JobHead} job */
export const hasEnded = (job) => ["FINISHED", "CANCELED", "FAILED"].includes(job.state);
