// Asks the host for the page's data.

const answerWithin = 10000;

// ask fetches a path. fetch refuses an address with a password in it, which a relative one inherits from the page's.
export function ask(path, options) {
  const url = new URL(path, location.href);
  url.username = url.password = "";
  return fetch(url, options);
}

// A Feed keeps the latest answer from one path.
export class Feed {
  data;
  // asOf is when data was last known to be true.
  asOf;
  #etag;

  constructor(path) {
    this.path = path;
  }

  // refresh reports whether there is news.
  async refresh() {
    const headers = this.#etag ? { "If-None-Match": this.#etag } : {};
    const response = await ask(this.path, { headers, signal: AbortSignal.timeout(answerWithin) });
    const isNews = response.status !== 304;
    if (isNews) {
      if (!response.ok) throw new Error(`status ${response.status}`, { cause: response });
      this.data = await response.json();
      this.#etag = response.headers.get("ETag");
    }
    this.asOf = new Date(Date.now() - 1000 * response.headers.get("Steward-Age"));
    return isNews;
  }
}
