/** undici's entry loads all of it, with `fetch` and WebSocket, which would add to every start. These are its own parts. */
declare module 'undici/lib/dispatcher/client.js' {
  export { Client as default } from 'undici';
}
declare module 'undici/lib/core/connect.js' {
  export { buildConnector as default } from 'undici';
}
