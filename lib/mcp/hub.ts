import type { Environment } from '../base/environment.ts';
import type { Launch } from './connection.ts';
import { type McpEntry, type McpServers, offersTool } from './entry.ts';
import { type McpTool, offer } from './offer.ts';
import { type Catalog, ServerLink } from './server-link.ts';
import type { McpStatus } from './status.ts';
import { resolveTarget } from './target.ts';
import { StoredTokens } from './tokens.ts';

/** How long sessions wait for a new server, unless its entry says. */
const PATIENCE_MS = 10_000;

export interface HubOptions {
  workspace: string;
  /** Where logins are stored. Without it, no server is logged in to. */
  home?: string;
  patienceMs?: number;
  loginCommand?(name: string, entry: McpEntry): string;
  onToken?(): void;
}

/** The connections to one set of MCP servers: one to each, shared by all the sessions that have it. */
export class McpHub {
  private readonly options: HubOptions;
  private readonly byName = new Map<string, { entry: string; link: ServerLink }>();
  private readonly retiring = new Set<Promise<void>>();
  private offered: McpTool[] = [];
  /** What `offered` was made from. */
  private catalogs: Catalog[] = [];
  private closed = false;

  constructor(options: HubOptions) {
    this.options = options;
  }

  /**
   * The same array while nothing changes. A new server is waited for once, and its tools appear when it is ready.
   * The servers of `beneath` are offered too, but for those whose names this hub has.
   */
  async tools(servers: McpServers, env: Environment, shellEnv: Environment, beneath?: McpHub): Promise<McpTool[]> {
    this.connect(servers, env, shellEnv);
    await Promise.all(this.links(beneath).map((link) => link.introduced));
    const links = this.links(beneath);
    if (links.length !== this.catalogs.length || links.some((link, at) => link.catalog !== this.catalogs[at])) {
      this.catalogs = links.map((link) => link.catalog);
      this.offered = offer(links);
    }
    return this.offered;
  }

  /** In order of name, so that the prompt does not depend on which was added first. */
  links(beneath?: McpHub): ServerLink[] {
    const all = new Map([...(beneath?.byName ?? []), ...this.byName]);
    return [...all.values()].map(({ link }) => link).sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  statuses(): McpStatus[] {
    return this.links().map((link) => link.status());
  }

  /** When this resolves, every server that was started has ended. */
  async close(): Promise<void> {
    this.connect({}, {}, {});
    this.closed = true;
    await Promise.all(this.retiring);
  }

  /** Trees differ in their environments, so only a changed entry replaces a connection: others have calls on it. */
  connect(servers: McpServers, env: Environment, shellEnv: Environment): void {
    if (this.closed) return;
    const { patienceMs = PATIENCE_MS, loginCommand } = this.options;
    const wanted = new Map(Object.entries(servers).filter(([, { disabled }]) => !disabled));
    for (const name of this.byName.keys()) if (!wanted.has(name)) this.retire(name);
    for (const [name, given] of wanted) {
      const entry = JSON.stringify(given);
      const launch = this.launchOf(given, env, shellEnv);
      const valid = launch.target.kind !== 'invalid';
      const known = this.byName.get(name);
      if (known?.entry === entry && !(known.link.invalid && valid)) {
        // The server may be started again before the next step, and must then get the present variables and files.
        if (valid) known.link.nextStart = launch;
        known.link.revive();
        continue;
      }
      this.retire(name);
      const options = {
        name,
        patienceMs: given.start_timeout_ms ?? patienceMs,
        loginCommand: loginCommand?.(name, given) ?? `brood login ${name}`,
        offersTool: (tool: string) => offersTool(given, tool),
      };
      this.byName.set(name, { entry, link: new ServerLink(options, launch) });
    }
  }

  private launchOf(entry: McpEntry, env: Environment, shellEnv: Environment): Launch {
    const { workspace, home, onToken } = this.options;
    const target = resolveTarget(entry, env, workspace);
    const logsIn = home && 'url' in target && target.oauth;
    const tokens = logsIn ? new StoredTokens({ home, url: target.url, env: shellEnv, onToken }) : undefined;
    return { target, workspace, shellEnv, tokens };
  }

  private retire(name: string): void {
    const ending = this.byName.get(name)?.link.close();
    if (!ending) return;
    this.byName.delete(name);
    this.retiring.add(ending);
    void ending.then(() => this.retiring.delete(ending));
  }
}
