import { existsSync } from 'node:fs';
import { describeScope } from '../../lib/authority/grants.ts';
import { head } from '../../lib/base/clip.ts';
import { isRefusal, refuse } from '../../lib/base/refusal.ts';
import { viewApproval } from '../../lib/operations/views.ts';
import type { ParamsOf, ResultOf } from '../../lib/protocol/methods.ts';
import { putReceipt } from '../../lib/protocol/receipts.ts';
import { answerApproval, revoke as revokeGrant } from '../../lib/rules/approvals.ts';
import { fingerprint, setTrust, settingsPaths } from '../../lib/settings/files.ts';
import { projectTexts } from '../../lib/settings/settings.ts';
import { heldPaths, releasePath } from '../../lib/setup/held-paths.ts';
import { setTrustedFiles } from '../../lib/setup/trusted-files.ts';
import type { Context } from './context.ts';
import { trustables } from './instruction-files.ts';
import { once } from './once.ts';

const NOTE_CHARS = 4000;

export async function approvals({ feed }: Context<'feed'>): Promise<ResultOf<'approvals'>> {
  return feed.inbox();
}

export function answer(
  { ledger, operations }: Context<'ledger' | 'operations'>,
  { operation, id, allow, ...more }: ParamsOf<'answer'>,
): Promise<ResultOf<'answer'>> {
  const decision = {
    allow,
    always: (allow && (more.always || more.workspace)) || undefined,
    workspace: (allow && more.workspace) || undefined,
    note: more.note ? head(more.note, NOTE_CHARS) : undefined,
    text: more.text,
  };
  return once(ledger, operation, { answer: id, decision }, async (slot) => {
    const outcome = ledger.decide((world) => {
      const settled = answerApproval(world, id, decision);
      if (isRefusal(settled)) return settled;
      const result = { ok: true as const, answered: settled.map((each) => viewApproval(world.tree, each)) };
      putReceipt(world, slot, { session: settled[0]?.session, result });
      return result;
    });
    const refusal = outcome.ok && (await operations.carryOutAnswered());
    return refusal ? { ...refusal, message: `Approved, but it could not be carried out: ${refusal.message}` } : outcome;
  });
}

export async function grants({ ledger, services }: Context<'ledger' | 'services'>): Promise<ResultOf<'grants'>> {
  const given = [...ledger.world.grants.values()];
  return [
    ...services.settings.current.allow.map((scope) => ({ id: null, root_id: null, scope: describeScope(scope) })),
    ...given.map(({ id, root, scope }) => ({ id, root_id: root, scope: describeScope(scope) })),
  ];
}

export async function revoke({ ledger }: Context<'ledger'>, { id }: ParamsOf<'revoke'>): Promise<ResultOf<'revoke'>> {
  if (ledger.decide((world) => revokeGrant(world, id))) return { ok: true };
  return refuse('unknown_approval', `There is no grant "${id}". \`brood grants\` lists them.`);
}

/** Trusts the repository's settings as they are now, or takes the trust back. */
export async function trust(context: Context<'services'>, { trusted }: ParamsOf<'trust'>): Promise<ResultOf<'trust'>> {
  const { locations, settings, toolbox } = context.services;
  const texts = projectTexts(locations);
  setTrust(locations, trusted ? fingerprint(texts) : undefined);
  const problem = await settings.refresh();
  if (problem && trusted) {
    setTrust(locations, undefined);
    return refuse('invalid_settings', problem);
  }
  const { project, mcp } = settingsPaths(locations);
  const files = [project, mcp].flatMap((path, at) => (texts[at] === undefined ? [] : { path, text: texts[at] }));
  const held = trusted ? heldPaths(locations.home, [locations.workspace, locations.state]) : [];
  for (const path of held) {
    releasePath(locations.home, path);
    if (existsSync(path)) files.push({ path, text: 'It appeared while a background process ran.' });
  }
  const granting = trusted ? [...(await trustables(context)), ...(await toolbox.mcp.config(true)).trustables] : [];
  setTrustedFiles(locations.state, granting);
  toolbox.mcp.forgetConfig();
  return { ok: true, trusted, files: [...files, ...granting.map(({ path, text }) => ({ path, text }))] };
}
