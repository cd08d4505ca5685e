import { isRefusal } from '../../../lib/base/refusal.ts';
import type { ApprovalView } from '../../../lib/operations/views.ts';
import { nameOf } from '../../show/sessions.ts';
import type { App } from '../app.ts';
import { ApprovalsDialog } from '../dialogs/approvals.ts';
import { problemLines } from '../dialogs/dialog.ts';
import type { Key, Screen, ScreenContent, Size } from '../screen.ts';
import { Editor } from '../text/editor.ts';
import { clamp, hang, lastOf, rule, safeLine } from '../text/layout.ts';
import { bold, cyan, dim, yellow } from '../text/style.ts';
import { parseSlash } from './command-list.ts';
import { SLASH_COMMANDS } from './commands.ts';
import type { Conversation } from './conversation.ts';
import { droppedImages } from './dropped-images.ts';
import { editExternally } from './external-editor.ts';
import { CompletionMenu } from './menu.ts';
import { approvalLines, refreshMsOf, statusLines, workLines } from './status.ts';

const SHELL_HINT = 'Runs in your shell, unsandboxed. The model sees it with your next message.';
const COMPOSER_ROWS = 10;
/** An escape this soon after a screen has closed was meant for that screen, and cancels nothing. */
const STRAY_ESCAPE_MS = 400;
/** Two escapes this close together open the rewind. */
const DOUBLE_ESCAPE_MS = 800;

/** The bottom screen: what is going on, the composer and the status line. No key here answers a request. */
export class Chat implements Screen {
  private readonly app: App;
  private readonly conversation: Conversation;
  /** Each session keeps its own draft. A chat that has no session yet has the empty id. */
  private readonly drafts = new Map<string, Editor>();
  /** How far back in the history the composer is, and the draft that it left. */
  private recalled?: { back: number; draft: string };
  private readonly menu: CompletionMenu;
  private problem?: string;
  private leaving = false;
  /** The latest question or plan that was opened. Each opens by itself once, when the draft is empty. */
  private opened?: string;
  /** When the latest key came, if it was an escape that had nothing else to do. */
  private escapedAt?: number;

  constructor(app: App, conversation: Conversation) {
    this.app = app;
    this.conversation = conversation;
    this.menu = new CompletionMenu(app, conversation.commands, () => this.submit());
  }

  draw({ width, height }: Size): ScreenContent {
    const { conversation, app } = this;
    const { live } = app;
    const { session, busy } = conversation;
    if (session) live.unseen.delete(session.id);
    const { ownRequest } = this;
    if (ownRequest && ownRequest.id !== this.opened && !this.editor.text && app.top === this)
      return this.openRequest(ownRequest).draw({ width, height });
    app.display.setTitle(session && (session.name ?? session.title));
    const placeholder = busy
      ? 'Steer it while it works'
      : 'Type a message, or / for commands, @ for files, ! for your shell';
    const composer = this.editor.draw(width - 2, clamp(Math.floor(height / 3), 1, COMPOSER_ROWS), placeholder);
    const names = session?.name || session?.parent_id ? live.ancestry(session.id).map(nameOf).join(' › ') : '';
    const shell = this.editor.text.startsWith('!');
    const menu = shell ? [dim(SHELL_HINT)] : this.menu.lines(width);
    const foot = [
      ...hang(bold((shell ? yellow : cyan)('> ')), composer.lines),
      rule(width),
      ...(this.leaving ? [yellow('Press ctrl+c again to leave. Work goes on.')] : []),
      ...(menu.length > 0 ? menu : statusLines(conversation, live, width)),
    ];
    const work = [
      ...workLines(conversation, live, width),
      ...approvalLines(live.approvals, 'ctrl+g', width),
      ...problemLines(this.problem, width),
    ];
    const middle = ['', ...work, rule(width, safeLine(names), dim('ctrl+x manager'))];
    const room = height - foot.length - middle.length;
    const above = [...lastOf(conversation.printer?.writing({ width, height: room }) ?? [], room), ...middle];
    return {
      lines: [...above, ...foot],
      cursor: { x: composer.cursor.x + 2, y: above.length + composer.cursor.y },
      refreshMs: refreshMsOf(session, live) ?? (conversation.command && 1000),
    };
  }

  press(key: Key): void {
    const { app, editor, leaving, escapedAt } = this;
    const { name } = key;
    this.leaving = false;
    this.escapedAt = undefined;
    if (name === 'ctrl+x') this.command('manager');
    else if (name === 'ctrl+o') this.command('transcript');
    else if (name === 'alt+e' || (name === 'ctrl+g' && app.live.approvals.length === 0)) this.editDraft();
    else if (name === 'ctrl+t') this.command('interrupt');
    else if (name === 'ctrl+g') app.open(new ApprovalsDialog(app, this.conversation.id));
    else if (name === 'shift+tab') this.command('plan');
    else if (name === 'ctrl+l') app.display.clear();
    else if (name === 'ctrl+d' && !editor.text) app.leave('quit');
    else if (name === 'ctrl+c') this.interrupt(leaving);
    else if (this.menu.press(name)) this.problem = undefined;
    else if (name === 'escape') this.escape(escapedAt);
    else if (editor.press(name === 'paste' ? this.withImages(key) : key)) this.edited(key);
    else if (name === 'enter') this.submit();
    else if (name === 'up' || name === 'ctrl+p') this.recall(1);
    else if (name === 'down' || name === 'ctrl+n') this.recall(-1);
  }

  /** Opens this session's question or plan. `draft` is what the person has written as its answer. */
  private openRequest({ id, session_id }: ApprovalView, draft?: string): Screen {
    const dialog = new ApprovalsDialog(this.app, session_id).onlyThis(draft);
    this.opened = id;
    this.app.open(dialog);
    return dialog;
  }

  /** The question or plan that this session waits on. A message would wait behind it, so one is taken for its answer. */
  private get ownRequest(): ApprovalView | undefined {
    return this.app.live.approvals.find(
      ({ kind, session_id }) => kind !== 'approval' && session_id === this.conversation.id,
    );
  }

  private get editor(): Editor {
    const id = this.conversation.id ?? '';
    // What is typed while the first message makes the session belongs to that session.
    if (id && !this.drafts.has(id) && this.conversation.made === id) {
      this.drafts.set(id, this.drafts.get('') ?? new Editor('', true));
      this.drafts.delete('');
    }
    const editor = this.drafts.get(id) ?? new Editor('', true);
    this.drafts.set(id, editor);
    return editor;
  }

  /** A paste of images' paths becomes mentions of them. */
  private withImages(paste: Key): Key {
    const { editor, conversation } = this;
    const images = !editor.text.startsWith('!') && droppedImages(paste.text ?? '', conversation.folders);
    return images ? { ...paste, text: /\S/.test(editor.before(1)) ? ` ${images}` : images } : paste;
  }

  private editDraft(): void {
    const { editor } = this;
    this.menu.close();
    this.attempt(editExternally(this.app, editor.text).then((saved) => (isRefusal(saved) ? saved : editor.set(saved))));
  }

  private edited({ name, text }: Key): void {
    // Only typing opens the menu. A paste or a move would open it by chance, and take the next enter.
    if (name !== 'paste' && !this.editor.text.startsWith('!') && (text !== undefined || name === 'backspace'))
      this.menu.update(this.editor, this.conversation.root);
    else this.menu.close();
  }

  /** `settled`: the commands that are not built in have been waited for. */
  private submit(settled = false): void {
    const { editor, conversation } = this;
    const { commands } = conversation;
    const { text } = editor;
    const slash = parseSlash(text);
    const known = slash && commands.all.has(slash.name);
    this.menu.close();
    if (!text.replace(/^!/, '').trim()) return;
    if (slash && !known && !settled) {
      commands.refresh();
      this.app.run(commands.loaded.then(() => this.editor.text === text && this.submit(true)));
      return;
    }
    if (slash && !known && !/[./]/.test(slash.name)) {
      const advice =
        slash.name === 'clear'
          ? '/new starts a new chat.'
          : '/help lists them; a space before it sends it as a message.';
      this.problem = `There is no command /${slash.name}. ${advice}`;
      return;
    }
    editor.set('');
    this.recalled = undefined;
    conversation.remember(text.trimEnd());
    if (slash && known) this.command(slash.name, slash.argument, () => this.giveBack(text));
    else if (text.startsWith('!')) this.attempt(conversation.run(text.slice(1).trim()), () => this.giveBack(text));
    else if (this.ownRequest) this.openRequest(this.ownRequest, text.trimEnd());
    else this.attempt(conversation.send(text.trimEnd(), text), () => this.giveBack(text));
  }

  /** Puts text in the composer, before whatever has been typed there. */
  private giveBack(text: string): void {
    this.editor.set([text, this.editor.text].filter(Boolean).join('\n'));
  }

  private command(name: string, argument = '', onRefusal?: () => void): void {
    const { app, conversation } = this;
    const work = conversation.commands.all.get(name)?.run(app, conversation, argument, (text) => this.giveBack(text));
    // What follows a command that is not built in is a prompt, which may have taken long to write.
    this.attempt(work, Object.hasOwn(SLASH_COMMANDS, name) ? undefined : onRefusal);
  }

  private attempt(work: unknown, onRefusal?: () => void): void {
    this.problem = undefined;
    const ended = Promise.resolve(work).then((outcome) => {
      if (!isRefusal(outcome)) return;
      this.problem = outcome.message;
      onRefusal?.();
    });
    this.app.run(ended);
  }

  private get stray(): boolean {
    return performance.now() - this.app.closedAt < STRAY_ESCAPE_MS;
  }

  private get working(): boolean {
    const { busy, waiting, command } = this.conversation;
    return busy || waiting.length > 0 || command !== undefined;
  }

  private cancel(): void {
    const { command } = this.conversation;
    if (this.stray) return;
    if (command) command.stop();
    else if (this.working) this.attempt(this.conversation.cancel());
  }

  private escape(formerAt = -Infinity): void {
    this.problem = undefined;
    this.menu.close();
    if (this.working || this.stray || !this.conversation.id) this.cancel();
    else if (performance.now() - formerAt < DOUBLE_ESCAPE_MS) this.command('rewind');
    else this.escapedAt = performance.now();
  }

  private interrupt(again: boolean): void {
    this.menu.close();
    if (this.editor.text) this.editor.set('');
    else if (again) this.app.leave('quit');
    else {
      this.cancel();
      this.leaving = true;
    }
  }

  private recall(step: number): void {
    const { editor } = this;
    const { history } = this.conversation;
    const { back: from, draft } = this.recalled ?? { back: 0, draft: editor.text };
    const back = clamp(from + step, 0, history.length);
    if (back === from) return;
    this.menu.close();
    editor.set(back === 0 ? draft : (history.at(-back) ?? ''));
    this.recalled = back === 0 ? undefined : { back, draft };
  }
}
