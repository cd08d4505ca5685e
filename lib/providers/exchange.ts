/** What the gateway and the providers say to each other. */

import type { Environment } from '../base/environment.ts';
import type { Effort } from '../records/effort.ts';
import type { ImageType, WithImages } from '../records/image.ts';
import type { PermissionMode } from '../records/modes.ts';
import type { ReplyContent, ReplyPart } from '../records/parts.ts';
import type { Adjustments } from '../records/request.ts';
import type { Cost, Tokens } from '../records/usage.ts';

export const PROTOCOLS = ['openai-chat', 'openai-responses', 'anthropic', 'google'] as const;
export type Protocol = (typeof PROTOCOLS)[number];

export interface InlineImage {
  mediaType: ImageType;
  /** In base64. */
  data: string;
}

/** A transcript refers to its `images`. Before a request is encoded, those that it shows become `inline`. */
type Illustrated = WithImages & { inline?: readonly InlineImage[] };

/** Immutable, and the same object from one request to the next, so that conversions can be cached by identity. */
export type PromptMessage =
  | ({ role: 'user'; text: string } & Illustrated)
  | { role: 'assistant'; model: string; parts: readonly ReplyPart[] }
  | ({ role: 'tool'; id: string; tool: string; text: string; failed: boolean } & Illustrated);

export interface ToolDefinition {
  name: string;
  description: string;
  schema: Record<string, unknown>;
}

/** Dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  cache_read?: number;
  cache_write?: number;
}

export interface ModelSettings {
  context_window?: number;
  max_output_tokens?: number;
  simple_prompt?: boolean;
  vision?: boolean;
  price?: Price;
}

/** One entry of `providers` in settings. For a built-in name it overrides only what it gives. */
export interface ProviderSettings extends ModelSettings {
  protocol?: Protocol | 'acp';
  /** For `acp`: the program, the variables that it is given, and the folders that it may write. */
  command?: string;
  args?: string[];
  pass_env?: string[];
  folders?: string[];
  base_url?: string;
  api_key_env?: string;
  headers?: Record<string, string>;
  models?: Record<string, ModelSettings & { base_model?: string }>;
}

/** Another agent. Its paths may start with `~` or a variable, and those of folders in `guarded` end with `/`. */
export interface AgentProgram {
  name: string;
  command: string;
  args: readonly string[];
  /** The commands that install it, and that log in. */
  install?: string;
  login?: string;
  /** The variables that are its own. `*` matches any text. */
  passEnv: readonly string[];
  /** Where it keeps its login and its sessions. */
  folders: readonly string[];
  /** Its settings and instructions, which it may read and not change. */
  guarded?: readonly string[];
  /** Files among those that it cannot start without, each with what it would write there itself. */
  seeds?: Record<string, string>;
  /** What makes it ask brood: the id of its own mode for each of ours, and variables for the sandbox. */
  modes?: Partial<Record<PermissionMode, string>>;
  confinedEnv?: Environment;
  /** It puts its commands in a sandbox of its own. */
  nestsSandbox?: boolean;
  /** It says what its turns cost, so it can run under a dollar budget with no price in settings. */
  reportsCost?: boolean;
  settings?: ProviderSettings;
}

export interface Provider {
  name: string;
  protocol: Protocol | 'acp';
  baseUrl: string;
  /** Absent for a server that takes no key. */
  keyVariable?: string;
  /** Tried in order when `keyVariable` is not set. */
  otherKeyVariables?: readonly string[];
  /** Sent with every request. */
  headers?: Readonly<Record<string, string>>;
}

/** What one model's server has taught us, by its refusals and its own account of itself. */
export interface ModelMemory {
  /** The names of the changes to a request that this model has needed. */
  readonly mends: ReadonlySet<string>;
  rememberMend(name: string): void;
  rememberWindow(tokens: number): void;
}

export interface Model {
  /** `provider/model-id`. */
  ref: string;
  id: string;
  /** The published model that it behaves as: its `base_model`, or else its id. */
  baseId: string;
  provider: Provider;
  /** Present if it is another agent, to which brood makes no model request. */
  program?: AgentProgram;
  window: number;
  /** Neither settings, a catalogue nor its server has stated the window. */
  windowAssumed: boolean;
  /** The longest reply that it can give, as far as we know. */
  maxOutput: number;
  /** `max_output_tokens`, if settings give it. */
  setMaxOutput?: number;
  /** It gets the short system prompt and the simple forms of the tools. */
  simple?: boolean;
  /** Whether it can see images, if settings say. */
  vision?: boolean;
  /** By the price in settings. A built-in local server's is zero. */
  fixedCost?: Cost;
  /** By the published price, if there is one and no `fixedCost`. The first call loads the price list. */
  listedCost?(): Promise<Cost>;
  memory: ModelMemory;
  /** The provider has a catalogue, and neither it nor settings name this model. */
  unlisted: boolean;
}

/** A request as it is about to go out. `system` is its system prompt before any mend. */
export type Sending = Adjustments & { system: string };

export interface ModelRequest {
  model: Model;
  /** Gives the key and the proxy variables. */
  env: Environment;
  effort: Effort;
  system: string;
  /** The start of `system` that other sessions send too. */
  sharedSystem?: string;
  messages: readonly PromptMessage[];
  /** Gives a stored image's bytes in base64. Present if any message has images. */
  readImage?: (hash: string) => Promise<string | undefined>;
  tools: readonly ToolDefinition[];
  /** The most that the reply may cost, reasoning included. */
  maxOutput: number;
  /** Stable for a session, for providers that route their prompt cache by key. */
  cacheKey: string;
  /** A server that sends no byte for this long has failed. */
  silenceMs: number;
  signal: AbortSignal;
  /** Is called again for each resend. */
  onSend?: (sending: Sending) => void;
  /** The request has left, and there is only waiting to do. */
  onWritten?: () => void;
  onText?: (delta: string) => void;
  onThinking?: (delta: string) => void;
}

export interface Reply extends ReplyContent {
  ok: true;
  /** Absent if the server reported none. */
  tokens?: Tokens;
  /** Which tools the request went without, and why. */
  toolsLeftOut?: string;
  /** Which images it went without, and why, unless an earlier reply has said so. */
  imagesLeftOut?: string;
}

export interface Failure {
  ok: false;
  /**
   * `rate_limit`, `transient` and `unreachable` (no connection was made) are worth another attempt,
   * `too_long` is after compaction, and `rejected` is not.
   */
  kind: 'rate_limit' | 'transient' | 'unreachable' | 'too_long' | 'rejected';
  /** One line that names the cause and the fix. */
  message: string;
  retryAfterMs?: number;
  /** With `too_long`: the server's requests share one context, so this one may fit when it has less company. */
  sharedContext?: boolean;
  /** The text that had arrived. Present, even if empty, once the server has accepted the request and may bill it. */
  partial?: string;
}
