import type { ContentBlock, SessionUpdate, StateUpdate } from '@agentclientprotocol/sdk';
import type { Client } from '../../actors/client/client.ts';
import { LiveState } from '../../actors/client/live-state.ts';
import { isRefusal } from '../../lib/base/refusal.ts';
import { isActive, type Status } from '../../lib/base/statuses.ts';
import type { SessionView } from '../../lib/operations/views.ts';
import type { HistoryEvent } from '../../lib/records/events.ts';
import type { ImageRef } from '../../lib/records/image.ts';
import type { Result } from '../../lib/records/mail.ts';
import type { SessionId } from '../../lib/records/session.ts';
import type { ChatNotice } from '../show/events.ts';
import { type Editor, textBlock } from './editor.ts';
import { INTERNAL_ERROR } from './errors.ts';

/** A child's status as the protocol's state. `result` is how its latest turn ended. */
export function stateUpdateOf(status: Status, result?: Result): StateUpdate {
  if (status === 'awaiting_approval' || status === 'interrupted') return { state: 'requires_action' };
  if (isActive(status)) return { state: 'running' };
  if (result?.status !== 'failed')
    return { state: 'idle', stopReason: result && (result.status === 'cancelled' ? 'cancelled' : 'end_turn') };
  return {
    state: 'idle',
    stopReason: 'error',
    error: { code: INTERNAL_ERROR, message: result.reason ?? 'It failed.' },
  };
}

/** The way from one tree to the editor. A child is announced before the first update that concerns it. */
export class TreeOutput {
  readonly editor: Editor;
  readonly client: Client;
  readonly root: SessionId;
  readonly live = new LiveState();
  /** `silent`: stored events are being read only to learn which calls are open. */
  phase: 'replay' | 'silent' | 'live' = 'silent';
  /** Each announced child, with the parent that it was announced to. The protocol lets no child change parents. */
  private readonly parents = new Map<SessionId, SessionId>();
  private images = new Map<string, string>();

  constructor(editor: Editor, client: Client, root: SessionId) {
    this.editor = editor;
    this.client = client;
    this.root = root;
  }

  send(id: SessionId, update: SessionUpdate): void {
    if (this.phase !== 'silent' && (id === this.root || this.introduce(id))) this.editor.update(id, update);
  }

  /** Whether the editor knows this child as a subagent, which it does from now on if it can. */
  introduce(id: SessionId): boolean {
    if (this.parents.has(id)) return true;
    const child = this.live.sessions.get(id);
    if (!child?.parent_id || !this.editor.can.subagents || this.phase === 'silent') return false;
    this.parents.set(id, child.parent_id);
    this.send(child.parent_id, {
      sessionUpdate: 'subagent_update',
      sessionId: id,
      title: child.name ?? id,
      description: child.title,
      cwd: child.worktree,
      capabilities: { cancel: {} },
    });
    return true;
  }

  showState(id: SessionId, state: StateUpdate): void {
    const parent = this.introduce(id) && this.parents.get(id);
    if (parent) this.send(parent, { sessionUpdate: 'subagent_update', sessionId: id, state });
  }

  /** A message of brood's own, as a paragraph of the conversation. */
  say(id: SessionId, text: string, as: 'agent_message_chunk' | 'agent_thought_chunk' = 'agent_message_chunk'): void {
    this.send(id, { sessionUpdate: as, messageId: crypto.randomUUID(), content: textBlock(`\n\n${text}\n\n`) });
  }

  /** Notices are not history, so a replay has none. Without them, mere information goes among the thoughts, out of the answer's way. */
  notify(id: SessionId, { level, text }: ChatNotice): void {
    if (this.editor.can.notices && this.phase === 'live')
      this.send(id, { sessionUpdate: 'notice', severity: level, title: text });
    else this.say(id, `[brood] ${text}`, level === 'info' ? 'agent_thought_chunk' : 'agent_message_chunk');
  }

  /** A session and those above it, from the root's child down. */
  lineOf(id: SessionId): SessionView[] {
    const session = this.live.sessions.get(id);
    return session?.parent_id ? [...this.lineOf(session.parent_id), session] : [];
  }

  /** Where the session's relative paths start. */
  folderOf(id: SessionId): string {
    const own = this.lineOf(id).findLast(({ worktree }) => worktree) ?? this.live.sessions.get(this.root);
    return own?.worktree ?? this.client.locations.workspace;
  }

  /** Reads the images of the event that is shown next. Undefined if it has none, so that other events wait for nothing. */
  loadImages(event: HistoryEvent): Promise<void> | undefined {
    const shown = this.phase !== 'silent' && (event.session === this.root || this.editor.can.subagents);
    if (!shown || event.type === 'summary' || !('images' in event) || !event.images) return undefined;
    const read = event.images.map(async ({ hash }): Promise<[string, string][]> => {
      const image = await this.client.request('image', { hash });
      return isRefusal(image) ? [] : [[hash, image.data]];
    });
    return Promise.all(read).then((found) => {
      this.images = new Map(found.flat());
    });
  }

  imageBlocks(images: readonly ImageRef[] = []): ContentBlock[] {
    return images.flatMap(({ hash, mediaType }) => {
      const data = this.images.get(hash);
      return data ? { type: 'image', mimeType: mediaType, data } : [];
    });
  }
}
