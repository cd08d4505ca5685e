import type { Client } from '../../actors/client/client.ts';
import { App, type ExitReason } from './app.ts';
import { Chat } from './chat/chat.ts';
import { type ChatOptions, Conversation } from './chat/conversation.ts';
import { exitSummary } from './chat/notices.ts';
import { lastSeen, markSeen, whileAway } from './chat/while-away.ts';
import { Notifier } from './state/notifier.ts';
import { outcomeOf } from './state/outcome.ts';
import { Display } from './terminal/display.ts';
import { readKeys } from './terminal/keyboard.ts';

const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;

function followWorkspace(app: App, conversation: Conversation): () => void {
  const { client, live, display } = app;
  const notifier = new Notifier(
    live,
    (session) => outcomeOf(client, session),
    (text) => display.notify(text),
  );
  const catchUp = async (): Promise<void> => {
    const [lines] = await Promise.all([whileAway(app, lastSeen(app), conversation.id), conversation.printer?.replayed]);
    app.print(lines);
    markSeen(app);
  };
  return client.subscribe(
    { sessions: true },
    (frame) => {
      live.apply(frame);
      if (live.version === 1) app.run(catchUp());
      void notifier.update(conversation.id);
      app.changed();
    },
    ({ message }) => {
      live.trouble = message;
      app.changed();
    },
  );
}

/** Runs the chat on this process's terminal until the person leaves. */
export async function runTui(client: Client, options: ChatOptions): Promise<ExitReason> {
  const { stdin, stdout } = process;
  const app = new App(client, new Display(stdin, stdout));
  const conversation = new Conversation(app, options);
  const quit = (): void => app.leave('quit');
  const signalled = (signal: NodeJS.Signals): void => {
    if (performance.now() > app.lentUntil || (signal !== 'SIGINT' && signal !== 'SIGQUIT')) quit();
  };
  const restore = (): void => app.pause();
  const resized = (): void => {
    app.display.erase();
    app.redraw();
  };
  const suspend = (): void => {
    app.pause();
    // To the whole process group, as the terminal would. The call returns once the shell has continued it.
    process.kill(0, 'SIGTSTP');
    app.resume();
  };

  const unsubscribe = followWorkspace(app, conversation);
  const stopReading = readKeys(stdin, (key) => (key.name === 'ctrl+z' ? suspend() : app.press(key)));
  stdin.on('end', quit).on('error', quit);
  stdout.on('resize', resized);
  process.on('exit', restore);
  for (const signal of ENDING_SIGNALS) process.on(signal, signalled);
  try {
    app.open(new Chat(app, conversation));
    conversation.start();
    app.resume();
    const leaving = await app.left;
    conversation.command?.stop('SIGHUP');
    await conversation.sent();
    if (app.live.version > 0) markSeen(app);
    app.print(exitSummary(app, conversation.id));
    return leaving;
  } finally {
    const last = app.end();
    stdout.write(last.map((line) => `${line}\n`).join(''));
    conversation.command?.stop('SIGKILL');
    conversation.stop();
    unsubscribe();
    stopReading();
    stdout.off('resize', resized);
    for (const signal of ENDING_SIGNALS) process.off(signal, signalled);
  }
}
