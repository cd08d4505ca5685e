/** One request's traffic, over `node:http`. The first thing that goes wrong is kept in `fault`. */
import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { StringDecoder } from 'node:string_decoder';
import { urlToHttpOptions } from 'node:url';
import { type Complaint, withoutEchoes } from './complaint.ts';
import type { Failure, ModelRequest } from './exchange.ts';
import { failure, quote } from './failure.ts';
import { memoize } from './memoize.ts';
import { proxyVariableFor, type Route, routeTo } from './route.ts';

const CONNECT_MS = 15_000;
/** How long a response may stay open after its reply, so that the connection can be used again. */
const LINGER_MS = 1000;
const MAX_ERROR_BYTES = 64 * 1024;
const MAX_REPLY_BYTES = 128 * 1024 * 1024;

/** Node copies a request's options four times, so they hold only what it reads. */
const optionsFor = memoize((url: URL) => {
  const { protocol, hostname, port, path, auth } = urlToHttpOptions(url);
  return { protocol, hostname, port, path, auth };
});

export class Transfer {
  fault?: Failure | Complaint;
  /** The server may bill the request. */
  accepted = false;
  /** The start of a successful response, in case it turns out to be no stream. */
  head?: string;
  private whole = false;
  private hangUp?: () => void;
  private timer?: NodeJS.Timeout;
  private readonly request: ModelRequest;

  constructor(request: ModelRequest) {
    this.request = request;
    request.signal.addEventListener('abort', this.close);
  }

  /** A connection whose response has ended is already back in the pool, and stays open. */
  readonly close = (): void => {
    clearTimeout(this.timer);
    this.request.signal.removeEventListener('abort', this.close);
    this.hangUp?.();
  };

  /** Resolves to a successful response, and otherwise rejects. */
  async send(url: URL, headers: OutgoingHttpHeaders, body: readonly Buffer[]): Promise<IncomingMessage> {
    const route = await routeTo(url, this.request.env).catch((error: Error) => {
      const variable = proxyVariableFor(url, this.request.env);
      this.fault = failure(
        'rejected',
        `The proxy in ${variable} cannot be used (${error.message}). Correct or unset it.`,
      );
      throw error;
    });
    const response = await this.post(url, route, headers, body, false);
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return response;
    this.fault = { status, headers: response.headers, body: withoutEchoes(await readError(response)) };
    throw new Error(`The server answered ${status}.`);
  }

  private post(
    url: URL,
    route: Route,
    headers: OutgoingHttpHeaders,
    body: readonly Buffer[],
    again: boolean,
  ): Promise<IncomingMessage> {
    this.request.signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      // If one pooled connection was stale, the others probably are.
      const agent = again && !route.proxyVariable ? false : route.agent;
      const outgoing = route.request({ method: 'POST', headers, agent, ...optionsFor(url) });
      const { name } = this.request.model.provider;
      const { silenceMs } = this.request;
      let connected = false;
      let answered = false;

      const fail = (fault: Failure): void => {
        this.fault ??= fault;
        outgoing.destroy();
        reject(new Error(fault.message));
      };
      const onConnect = (): void => {
        connected = true;
        this.wait(silenceMs, () => {
          this.accepted = true;
          fail(failure('transient', `${name} sent nothing for ${silenceMs / 1000} s. Try again later.`));
        });
      };
      this.hangUp = (): void => {
        outgoing.destroy();
        // A request that still waits for a proxy's tunnel has no socket, and so reports nothing.
        if (!answered) reject(new Error('Closed before the server answered.'));
      };
      if (!outgoing.reusedSocket) this.wait(CONNECT_MS, () => fail(this.unreachable(url, route, 'timed out')));
      outgoing.on('socket', (socket) => {
        if (socket.connecting) socket.once('encrypted' in socket ? 'secureConnect' : 'connect', onConnect);
        else onConnect();
      });
      outgoing.on('response', (response) => {
        answered = true;
        this.timer?.refresh();
        resolve(response);
      });
      outgoing.on('error', ({ code = '', message }: NodeJS.ErrnoException) => {
        if (answered || this.fault) return;
        const stale = outgoing.reusedSocket && (code === 'ECONNRESET' || code === 'EPIPE');
        const cause = quote(code || message, this.request);
        if (stale && !again && !this.request.signal.aborted) resolve(this.post(url, route, headers, body, true));
        else if (/CERT|SIGNATURE/.test(code)) {
          fail(
            failure('rejected', `The certificate of ${url.host} is not trusted (${cause}). Check NODE_EXTRA_CA_CERTS.`),
          );
        } else fail(connected ? this.dropped() : this.unreachable(url, route, cause));
      });
      for (const piece of body.slice(0, -1)) outgoing.write(piece);
      outgoing.end(body.at(-1), this.request.onWritten);
    });
  }

  /**
   * Gives `take` the text of each read from the socket, which may hold hundreds of HTTP chunks.
   * Resolves when the response ends, whole or not. Rejects only if `take` throws.
   */
  read(response: IncomingMessage, take: (text: string) => void): Promise<void> {
    this.accepted = true;
    const decoder = new StringDecoder();
    let unread = '';
    let size = 0;
    let taking = true;
    return new Promise((resolve, reject) => {
      const flush = (): void => {
        const text = unread;
        if (!text) return;
        unread = '';
        if (!this.whole) this.timer?.refresh();
        this.head ??= text;
        try {
          if (taking) take(text);
        } catch (error) {
          taking = false;
          reject(error);
        }
      };
      const end = (): void => {
        flush();
        if (taking && !response.complete && !this.whole) this.fault ??= this.dropped();
        resolve();
      };
      response.on('end', end).on('close', end);
      response.on('data', (chunk: Buffer) => {
        if (!unread) process.nextTick(flush);
        unread += decoder.write(chunk);
        size += chunk.length;
        if (size <= MAX_REPLY_BYTES) return;
        const { name } = this.request.model.provider;
        this.fault ??= failure(
          'rejected',
          `${name} sent over ${MAX_REPLY_BYTES >> 20} MiB in one reply. Check the server.`,
        );
        response.destroy();
      });
    });
  }

  /** The reply is whole. Neither a response that stays open nor one that breaks off is a fault now. */
  expectNoMore(response: IncomingMessage): void {
    if (this.whole) return;
    this.whole = true;
    if (!response.complete) this.wait(LINGER_MS, () => response.destroy());
  }

  private wait(ms: number, expire: () => void): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(expire, ms);
  }

  dropped(): Failure {
    return failure(
      'transient',
      `${this.request.model.provider.name} broke off before its reply was complete. Try again.`,
    );
  }

  private unreachable(url: URL, { proxyVariable }: Route, cause: string): Failure {
    const { name } = this.request.model.provider;
    const fix = proxyVariable
      ? `the proxy in ${proxyVariable}`
      : `that it is running, the network, and providers.${name}.base_url`;
    return failure('unreachable', `Cannot reach ${name} at ${url.origin} (${cause}). Check ${fix}.`);
  }
}

/** An error's status is worth having even if its body is cut short or endless. */
function readError(response: IncomingMessage): Promise<string> {
  return new Promise((resolve) => {
    let text = '';
    response.setEncoding('utf8').on('close', () => resolve(text));
    response.on('data', (chunk: string) => {
      text += chunk;
      if (text.length > MAX_ERROR_BYTES) response.destroy();
    });
  });
}
