import { ends, head, snippet } from '../../../lib/base/clip.ts';
import { plural } from '../../../lib/base/figures.ts';
import { fieldsOf } from '../../../lib/base/forgiving.ts';
import type { EventOf } from '../../../lib/operations/event-table.ts';
import { callsOf, type HistoryEvent, textOf } from '../../../lib/records/events.ts';
import { imageLabel } from '../../../lib/records/image.ts';
import type { Note } from '../../../lib/records/mail.ts';
import { PERSON } from '../../../lib/records/session.ts';
import { type ChatNotice, chatNotice, isConversation } from '../../show/events.ts';
import { callLines, senderOf, thinkingOf } from '../../show/replies.ts';
import { answerRows } from './answer-rows.ts';
import { shellRows, splitEnding, userCommandRows } from './command-rows.ts';
import { diffStyle } from './highlight.ts';
import { fitLine, hang, paragraph, rowsOf, safe, safeLine } from './layout.ts';
import { markdown } from './markdown.ts';
import { bold, cyan, dim, green, italic, magenta, plain, red, type Style, yellow } from './style.ts';

const DIFF_ROWS = 40;
const MESSAGE_ROWS = 40;
const NOTE_ROWS = 4;
const THOUGHT_ROWS = 4;
const MERGED_ROWS = 12;
const MOST_SHOWN_CHARS = 20_000;

const NOTICE_STYLES: Record<ChatNotice['level'], [mark: string, style: Style]> = {
  info: ['·', dim],
  warning: ['!', yellow],
  error: ['✗', red],
};

/** A call of the latest reply that has no result yet. */
export interface PendingCall {
  index: number;
  tool: string;
  summary: string;
  started: boolean;
}

export function pendingCallLine({ summary, started }: PendingCall): string {
  return `${started ? cyan('●') : dim('○')} ${summary}`;
}

function atMost(rows: number, lines: string[]): string[] {
  if (lines.length <= rows + 1) return lines;
  return [...lines.slice(0, rows), dim(`… ${plural(lines.length - rows, 'more row')} in the transcript`)];
}

export function diffLines(diff: string, width: number): string[] {
  return safe(diff.replace(/\n$/, ''))
    .split('\n')
    .flatMap((line, at, lines) => rowsOf(line, width).map((row) => diffStyle(lines, at)(row)));
}

/** Thinking as rows, to follow a mark of two columns. */
export function thoughtRows(text: string, width: number): string[] {
  return paragraph(
    text
      .replaceAll('**', '')
      .trim()
      .replace(/\n\s*\n/g, '\n'),
    width - 2,
    (row) => dim(italic(row)),
  );
}

/** The files of a merge, if the call was one. */
function mergedRows({ tool, text }: EventOf<'tool_result'>, width: number): string[] {
  const report = (tool === 'subagent' && fieldsOf(text)) || {};
  const rows = (files: unknown, mark: string): string[] =>
    Array.isArray(files) ? files.map((file) => fitLine(`${mark} ${safeLine(`${file}`)}`, width)) : [];
  return [
    ...rows(report.added, green('added')),
    ...rows(report.changed, yellow('changed')),
    ...rows(report.deleted, red('deleted')),
  ];
}

function attachmentRows({ source, text, failed, file }: EventOf<'attachment'>, width: number): string[] {
  if (failed) return hang(yellow('  ! '), paragraph(`${source}: ${text}`, width - 4, yellow));
  const lines = text.match(/^\d+\t/gm)?.length ?? text.split('\n').length;
  const size = source.endsWith('/') ? plural(lines, 'name') : plural(lines, 'line');
  const cut = file?.part && !/:[\d-]+$/.test(source) ? 'the first ' : '';
  return [dim(fitLine(`  + ${safeLine(source)}  ${cut}${size}`, width))];
}

/** A call's result in a few words. */
function outcomeOf({ tool, text, failed, diff }: EventOf<'tool_result'>): string {
  if (tool === 'subagent') {
    const { message, result, status, files } = fieldsOf(text) ?? {};
    if (Array.isArray(files) && !failed) return plural(files.length, 'file');
    return `${message ?? result ?? status ?? (failed ? text : '')}`;
  }
  if (diff) return '';
  const lines = text.trim().split('\n');
  if (failed) return text;
  return lines.length > 1 || tool === 'read' ? plural(lines.length, 'line') : text;
}

/** Turns a session's events into the chat's styled lines. It keeps the open calls, to print each with its result. */
export class EventRenderer {
  private calls = new Map<number, PendingCall>();
  /** The last thing rendered was a list item, so the next one needs no blank line before it. */
  private inList = false;
  /** The thinking of the reply that is being written has been rendered. */
  private thoughtShown = false;
  private readonly nameOf: (id: string) => string;

  constructor(nameOf: (id: string) => string) {
    this.nameOf = nameOf;
  }

  get pendingCalls(): PendingCall[] {
    return [...this.calls.values()];
  }

  /** Part of a reply. */
  prose(text: string, width: number, most?: number): string[] {
    const lines = markdown(text, width, most);
    if (lines.length > 0 && most === undefined) this.inList = false;
    return lines.length > 0 ? ['', ...lines] : [];
  }

  /** The start of a model's thinking, once for each reply. */
  thought(text: string, width: number): string[] {
    if (this.thoughtShown || !text.trim()) return [];
    this.thoughtShown = true;
    return this.block(['', ...hang(dim('∴ '), atMost(THOUGHT_ROWS, thoughtRows(head(text, MOST_SHOWN_CHARS), width)))]);
  }

  /** `printed` is the start of a reply's text that was shown while it streamed. */
  render(event: HistoryEvent, width: number, printed = ''): string[] {
    if (event.type === 'result' || event.type === 'check') this.calls.clear();
    if (event.type === 'fault' || event.type === 'result' || event.type === 'status') this.thoughtShown = false;
    if (!isConversation(event)) return this.notice(chatNotice(event), width);
    switch (event.type) {
      case 'message':
        return this.message(event, width);
      case 'attachment':
        return event.command ? [] : attachmentRows(event, width);
      case 'user_command': {
        const { output, ending = '' } = splitEnding(event.text);
        return this.block(userCommandRows(event.command, output, ending, width));
      }
      case 'note':
        return this.item(this.note(event.note, width));
      case 'reply': {
        const text = textOf(event.parts);
        const summaries = callLines(event, 200).map(safeLine);
        this.calls = new Map(
          callsOf(event.parts).map(({ tool }, at) => [
            at,
            { index: at, tool, summary: summaries[at] ?? '', started: false },
          ]),
        );
        const thought = this.thought(thinkingOf(event), width);
        this.thoughtShown = false;
        return [...thought, ...this.prose(text.startsWith(printed) ? text.slice(printed.length) : text, width)];
      }
      case 'tool_start':
        this.calls.set(event.index, {
          index: event.index,
          tool: event.tool,
          summary: this.calls.get(event.index)?.summary ?? safeLine(event.summary),
          started: true,
        });
        return [];
      case 'tool_result':
        return this.item(this.call(event, width));
    }
  }

  /** Rows that stand apart from those around them. */
  block(lines: string[]): string[] {
    this.inList = false;
    return lines;
  }

  private notice(notice: ChatNotice | undefined, width: number): string[] {
    if (!notice) return [];
    const [mark, style] = NOTICE_STYLES[notice.level];
    const text = snippet(notice.text, 600).replace(/^./, (first) => first.toUpperCase());
    return this.item(hang(style(`${mark} `), paragraph(text, width - 2, style)));
  }

  private item(lines: string[]): string[] {
    const gap = this.inList ? [] : [''];
    this.inList = true;
    return [...gap, ...lines];
  }

  private message({ from, text, images = [] }: EventOf<'message'>, width: number): string[] {
    const mine = from === PERSON;
    const lines = atMost(MESSAGE_ROWS, paragraph(ends(text, MOST_SHOWN_CHARS), width - 2, mine ? bold : plain));
    this.inList = false;
    const attached = images.map((image) => dim(fitLine(`  + ${safeLine(imageLabel(image))}`, width)));
    if (mine) return ['', ...hang(bold(cyan('> ')), lines), ...attached];
    return ['', ...hang(magenta('> '), [fitLine(magenta(`from ${safeLine(this.nameOf(from))}`), width - 2), ...lines])];
  }

  private note(note: Note, width: number): string[] {
    const what =
      note.kind === 'milestone'
        ? `reached ${note.milestone}`
        : note.kind === 'message'
          ? 'says'
          : note.kind === 'process'
            ? 'has ended'
            : note.status;
    const heading = safeLine(`${senderOf(note)} ${what}`);
    const text = (note.kind === 'notice' ? note.detail : note.text).trim();
    const body = text ? atMost(NOTE_ROWS, paragraph(text, width - 2, dim)) : [];
    return hang(magenta('← '), [fitLine(magenta(heading), width - 2), ...body]);
  }

  private call(event: EventOf<'tool_result'>, width: number): string[] {
    const { index, tool, failed, diff } = event;
    const call = this.calls.get(index)?.summary ?? safeLine(tool);
    const outcome = safeLine(snippet(outcomeOf(event), 300));
    this.calls.delete(index);
    if (tool === 'shell' && !diff) return shellRows(call, event, width);
    if (event.plan || (tool === 'ask_user' && !failed)) return answerRows(call, event, width);
    if (failed) return hang(red('✗ '), [fitLine(call, width - 2), ...paragraph(outcome, width - 2, dim).slice(0, 2)]);
    const line = `${fitLine(call, width - 4 - Math.min(outcome.length, Math.floor(width / 3)))}  ${dim(outcome)}`;
    const hunks = diff ? diffLines(diff.slice(event.files ? 0 : Math.max(0, diff.search(/^@@/m))), width - 2) : [];
    return hang(green('✓ '), [
      fitLine(line, width - 2),
      ...atMost(DIFF_ROWS, hunks),
      ...atMost(MERGED_ROWS, mergedRows(event, width - 2)),
    ]);
  }
}
