/** One request's traffic. The first thing that goes wrong is kept in `fault`. */
import { StringDecoder } from 'node:string_decoder';
import type { Dispatcher } from 'undici';
import { type Complaint, withoutEchoes } from './complaint.ts';
import { type Connection, type Outgoing, takeConnection } from './connections.ts';
import type { TunnelError } from './connectors.ts';
import type { Failure, ModelRequest } from './exchange.ts';
import { failure, quote } from './failure.ts';
import { proxyVariableFor } from './proxy.ts';

const CONNECT_MS = 15_000;
/** How long a response may stay open after its reply, so that the connection can be used again. */
const LINGER_MS = 1000;
const MAX_ERROR_BYTES = 64 * 1024;
const MAX_REPLY_BYTES = 128 * 1024 * 1024;
/** How a connection fails that the server closed while it was idle. */
const STALE = ['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET'];
/** How a handshake fails with a plain server, by OpenSSL's version. */
const NOT_TLS = ['ERR_SSL_WRONG_VERSION_NUMBER', 'ERR_SSL_PACKET_LENGTH_TOO_LONG'];

type ResponseHeaders = Record<string, string | string[] | undefined>;

/** Of a header that is repeated, the first value counts. */
function firstValues(headers: ResponseHeaders): Complaint['headers'] {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, [value].flat()[0]]));
}

export class Transfer implements Dispatcher.DispatchHandler {
  fault?: Failure | Complaint;
  /** The server may bill the request. */
  accepted = false;
  /** The response came to its end. */
  complete = false;
  /** The start of a successful response, in case it turns out to be no stream. */
  head?: string;
  private readonly request: ModelRequest;
  private readonly outgoing: Outgoing;
  private readonly proxyVariable?: string;
  private readonly decoder = new StringDecoder();
  private connection?: Connection;
  private connected = false;
  private refusal?: Complaint;
  private unread: Buffer[] = [];
  private size = 0;
  private whole = false;
  private timer?: NodeJS.Timeout;
  private reader?: { take(text: string): void; resolve(): void; reject(error: unknown): void };

  constructor(request: ModelRequest, outgoing: Outgoing) {
    this.request = request;
    this.outgoing = outgoing;
    this.proxyVariable = proxyVariableFor(outgoing.url, request.env);
  }

  /**
   * Sends the request, and gives `take` the text of each read from the socket, which may hold hundreds of HTTP chunks.
   * Resolves when the traffic is over, for whatever reason. Rejects only if `take` throws, or after an abort.
   */
  run(take: (text: string) => void): Promise<void> {
    return new Promise((resolve, reject) => {
      this.request.signal.throwIfAborted();
      this.reader = { take, resolve, reject };
      this.request.signal.addEventListener('abort', this.end);
      this.send(false);
    });
  }

  /** The reply is whole. Neither a response that stays open nor one that breaks off is a fault now. */
  expectNoMore(): void {
    if (this.whole) return;
    this.whole = true;
    if (this.connection) this.wait(LINGER_MS, this.end);
  }

  dropped(): Failure {
    return failure('transient', `${this.provider} broke off before its reply was complete. Try again.`);
  }

  onRequestStart(): void {
    const { silenceMs, onWritten } = this.request;
    this.connected = true;
    this.wait(silenceMs, () => {
      this.accepted ||= !this.refusal;
      this.fail(failure('transient', `${this.provider} sent nothing for ${silenceMs / 1000} s. Try again later.`));
    });
    if (onWritten) setImmediate(onWritten);
  }

  onResponseStart(_: unknown, status: number, headers: ResponseHeaders): void {
    this.timer?.refresh();
    if (status >= 300) this.refusal = { status, headers: firstValues(headers), body: '' };
    else if (status >= 200) this.accepted = true;
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    if (this.unread.push(chunk) === 1) process.nextTick(this.flush);
  }

  onResponseEnd(): void {
    this.complete = true;
    this.connection?.release();
    this.connection = undefined;
    // undici is in the middle of parsing, and the reader's work is not for there.
    process.nextTick(this.end);
  }

  onResponseError(_: unknown, error: TunnelError): void {
    const { connection } = this;
    if (!connection) return;
    const { code = '', message, status } = error;
    const cause = quote(code || message, this.request);
    this.flush();
    if (this.whole || this.refusal) this.end();
    else if (this.accepted) this.fail(this.dropped());
    else if (status === 407) this.fail({ status, body: '' });
    else if (status === 403) {
      const advice = `The proxy in ${this.proxyVariable} forbids ${this.outgoing.url.host} (403). Have it allowed there.`;
      this.fail(failure('rejected', advice));
    } else if (connection.reused && STALE.includes(code)) {
      this.hangUp();
      // If one idle connection was stale, the others probably are.
      this.send(true);
    } else if (/CERT|SIGNATURE/.test(code)) {
      const owner = this.outgoing.url.host + (this.proxyVariable ? `, or of the proxy in ${this.proxyVariable},` : '');
      this.fail(
        failure('rejected', `The certificate of ${owner} is not trusted (${cause}). Check NODE_EXTRA_CA_CERTS.`),
      );
    } else if (/INVALID_ARG|NOT_SUPPORTED/.test(code)) {
      this.fail(failure('rejected', `The request cannot be sent (${message}). Check providers.${this.provider}.`));
    } else this.fail(this.connected ? this.dropped() : this.unreachable(cause));
  }

  private get provider(): string {
    return this.request.model.provider.name;
  }

  private send(fresh: boolean): void {
    const { outgoing, proxyVariable } = this;
    try {
      this.connection = takeConnection(outgoing.url, proxyVariable && this.request.env[proxyVariable], fresh);
    } catch (error) {
      const advice = `The proxy in ${proxyVariable} cannot be used (${(error as Error).message}). Correct or unset it.`;
      this.fail(failure('rejected', advice));
      return;
    }
    this.connected = false;
    this.wait(CONNECT_MS, () => this.fail(this.unreachable('timed out')));
    this.connection.post(outgoing, this);
  }

  private readonly flush = (): void => {
    const { reader, refusal } = this;
    if (this.unread.length === 0) return;
    const bytes = Buffer.concat(this.unread);
    const text = this.decoder.write(bytes);
    this.unread = [];
    this.size += bytes.length;
    if (!reader) return;
    if (!this.whole) this.timer?.refresh();
    if (refusal) {
      // An error's status is worth having even if its body is endless.
      refusal.body += text;
      if (this.size > MAX_ERROR_BYTES) this.end();
      return;
    }
    if (text) this.head ??= text;
    try {
      reader.take(text);
    } catch (error) {
      reader.reject(error);
      this.end();
    }
    if (this.size > MAX_REPLY_BYTES)
      this.fail(
        failure('rejected', `${this.provider} sent over ${MAX_REPLY_BYTES >> 20} MiB in one reply. Check the server.`),
      );
  };

  private fail(fault: Failure | Complaint): void {
    if (this.reader && !this.refusal) this.fault ??= fault;
    this.end();
  }

  private readonly end = (): void => {
    const { reader, refusal } = this;
    if (!reader) return;
    this.reader = undefined;
    if (refusal) this.fault = { ...refusal, body: withoutEchoes(refusal.body) };
    clearTimeout(this.timer);
    this.request.signal.removeEventListener('abort', this.end);
    this.hangUp();
    reader.resolve();
  };

  /** A connection whose response has ended is idle again, and stays open. */
  private hangUp(): void {
    const { connection } = this;
    this.connection = undefined;
    connection?.destroy();
  }

  private wait(ms: number, expire: () => void): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(expire, ms);
  }

  private unreachable(cause: string): Failure {
    const { provider, proxyVariable } = this;
    const direct = NOT_TLS.includes(cause)
      ? `providers.${provider}.base_url: the server does not answer in TLS, so it may need http://`
      : `that it is running, the network, and providers.${provider}.base_url`;
    const fix = proxyVariable ? `the proxy in ${proxyVariable}` : direct;
    return failure('unreachable', `Cannot reach ${provider} at ${this.outgoing.url.origin} (${cause}). Check ${fix}.`);
  }
}
