import type { ContentBlock } from '@agentclientprotocol/sdk';
import type { EventOf } from '../../lib/operations/event-table.ts';
import { type HistoryEvent, textOf } from '../../lib/records/events.ts';
import type { Result } from '../../lib/records/mail.ts';
import type { ReplyContent } from '../../lib/records/parts.ts';
import { PERSON, type SessionId } from '../../lib/records/session.ts';
import { chatNotice, eventLine } from '../show/events.ts';
import { fenced } from '../show/fenced.ts';
import { thinkingOf } from '../show/replies.ts';
import { isRedactedCopy } from '../tui/chat/redacted-copy.ts';
import { textBlock } from './editor.ts';
import { type Addition, StreamedText } from './streamed-text.ts';
import { ToolCalls } from './tool-calls.ts';
import { stateUpdateOf, type TreeOutput } from './tree-output.ts';

const CHUNKS = { thinking: 'agent_thought_chunk', text: 'agent_message_chunk' } as const;
const STARTS_AGAIN = '\n\n[brood] That reply was cut off, and starts again.\n\n';

export type StreamKind = keyof typeof CHUNKS;

/** Shows one session's events and streamed text as an ACP session: the root's, or a subagent's. */
export class Transcript {
  readonly calls: ToolCalls;
  /** The prompts that this editor sent, and so shows already. */
  readonly typed = new Set<{ text: string }>();
  /** A prompt is open, and its own answer will say how the turn ended. */
  prompting = false;
  /** How the latest turn and its last reply ended. */
  result?: Result;
  finish?: ReplyContent['finish'];
  private readonly output: TreeOutput;
  private readonly id: SessionId;
  private readonly streams = { text: new StreamedText(), thinking: new StreamedText() };
  private messageIds: Partial<Record<StreamKind, string>> = {};

  constructor(output: TreeOutput, id: SessionId) {
    this.output = output;
    this.id = id;
    this.calls = new ToolCalls(output, id);
  }

  show(event: HistoryEvent): void {
    const { calls } = this;
    if (event.type === 'created') this.output.introduce(this.id);
    else if (event.type === 'message') this.showMessage(event);
    else if (event.type === 'note') this.showNote(event);
    else if (event.type === 'reply') this.showReply(event);
    else if (event.type === 'tool_start') calls.start(event);
    else if (event.type === 'tool_result') calls.finish(event);
    else if (event.type === 'result') this.showResult(event);
    else if (event.type === 'status') this.showStatus(event);
    else if (event.type === 'user_command')
      this.showPerson(event, [textBlock(fenced(`$ ${event.command}\n${event.text}`))]);
    else if (event.type === 'attachment') this.showAttachment(event);
    else if (event.type === 'summary' && this.output.editor.can.compaction) this.showSummary(event);
    // The config options show what was configured.
    else if (event.type !== 'configured') this.showNotice(event);
    if (event.type === 'check' && event.state !== 'started')
      calls.close(event.state === 'failed' ? 'failed' : 'completed');
    // These are the events at which the feed starts a session's text again.
    if (event.type === 'fault' || event.type === 'status') this.restart();
  }

  stream(kind: StreamKind, text: string, anew?: boolean): void {
    if (anew) this.streams[kind].restart();
    this.append(kind, this.streams[kind].add(text));
  }

  /** The reply that is being written will come again from its start. */
  restart(): void {
    this.streams.text.restart();
    this.streams.thinking.restart();
  }

  private append(kind: StreamKind, { text, anew }: Addition): void {
    if (!text) return;
    const messageId = (!anew && this.messageIds[kind]) || crypto.randomUUID();
    this.messageIds[kind] = messageId;
    const content = textBlock(anew ? STARTS_AGAIN + text : text);
    this.output.send(this.id, { sessionUpdate: CHUNKS[kind], messageId, content });
  }

  private endReply(text = '', thinking = ''): void {
    const thought = this.streams.thinking.end(thinking);
    // A provider may store other thinking than it streamed, and what it streamed is enough.
    if (!thought.anew) this.append('thinking', thought);
    this.append('text', this.streams.text.end(text));
    this.messageIds = {};
  }

  private showReply(reply: EventOf<'reply'>): void {
    this.finish = reply.finish;
    this.endReply(textOf(reply.parts), thinkingOf(reply));
    this.calls.propose(reply);
  }

  private showMessage(event: EventOf<'message'>): void {
    const { from, text, images } = event;
    const content = [textBlock(text), ...this.output.imageBlocks(images)];
    const typed =
      from === PERSON && [...this.typed].find((sent) => sent.text === text || isRedactedCopy(text, sent.text));
    if (typed) this.typed.delete(typed);
    else if (from === PERSON || !this.showMail(event, from, content)) this.showPerson(event, content);
  }

  private showPerson({ n }: HistoryEvent, blocks: ContentBlock[]): void {
    const messageId = `${this.id}:${n}`;
    for (const content of blocks)
      this.output.send(this.id, { sessionUpdate: 'user_message_chunk', messageId, content });
  }

  /** False if the editor does not know the sender as a session. */
  private showMail({ n }: HistoryEvent, from: SessionId, content: ContentBlock[]): boolean {
    const { output, id } = this;
    if (!output.editor.can.subagents || !(from === output.root || output.introduce(from))) return false;
    const ends = { senderSessionId: from, recipientSessionId: id };
    output.send(id, { sessionUpdate: 'session_message', messageId: `${id}:${n}`, ...ends, content });
    return true;
  }

  /** Without subagents, the child's own tool call has shown what it sent. A process's end has a notice. */
  private showNote(event: EventOf<'note'>): void {
    const { kind, child_id, text } = event.note;
    if (kind !== 'process') this.showMail(event, child_id, [textBlock(text || eventLine(event))]);
  }

  private showAttachment(event: EventOf<'attachment'>): void {
    if (event.failed) this.output.notify(this.id, { level: 'warning', text: eventLine(event) });
  }

  private showSummary({ n, text }: EventOf<'summary'>): void {
    const compaction = { compactionId: `${this.id}:${n}`, status: 'completed', summary: [textBlock(text)] };
    this.output.send(this.id, { sessionUpdate: 'compaction_update', ...compaction });
  }

  private showResult(event: EventOf<'result'>): void {
    this.result = event.result;
    this.endReply();
    this.calls.close('failed');
    if (!this.prompting && event.result.status !== 'completed') this.showNotice(event);
  }

  private showStatus(event: EventOf<'status'>): void {
    if (!this.prompting) this.showNotice(event);
    this.output.showState(this.id, stateUpdateOf(event.to, this.result));
  }

  private showNotice(event: HistoryEvent): void {
    const notice = chatNotice(event);
    if (notice) this.output.notify(this.id, notice);
  }
}
