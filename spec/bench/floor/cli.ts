/** `ask PROMPT`: starts the supervisor, gives it the prompt over its socket, and ends when it does. */
import { connect } from 'node:net';
import { spawnSupervisor } from '../../../actors/client/starter.ts';
import { warmedUp } from '../../../actors/installation.ts';
import { locate } from '../../../lib/settings/locations.ts';

const locations = locate(process.cwd(), process.env);
spawnSupervisor(locations, process.env, false, false).report.then(() => {
  const socket = connect(locations.socket).on('close', () => warmedUp());
  socket.resume().write(process.argv[3]);
});
