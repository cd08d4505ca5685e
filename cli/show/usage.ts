import { treeRows } from '../../actors/client/live-state.ts';
import { count, dollars, plural } from '../../lib/base/figures.ts';
import type { UsageReport, UsageRow } from '../../lib/protocol/results.ts';
import { label } from '../../lib/records/session.ts';
import { cost, type Usage } from '../../lib/records/usage.ts';
import { nameOf } from './sessions.ts';
import { table } from './table.ts';

const FIGURES = ['REQUESTS', 'INPUT', 'CACHED', 'OUTPUT', 'COST'];

function figures(usage: Usage): string[] {
  const {
    requests,
    input_tokens: input,
    cache_read_tokens: cached,
    output_tokens: output,
    usd,
    unpriced_requests,
  } = usage;
  const price = unpriced_requests === requests ? '?' : dollars(usd) + (unpriced_requests ? '+' : '');
  return [`${requests}`, count(input), `${Math.round((100 * cached) / (input || 1))}%`, count(output), price];
}

export function usageTable({ by, rows }: UsageReport, room?: number): Promise<string> {
  if (by === 'model')
    return table(
      ['MODEL', ...FIGURES],
      rows.map(({ model = '', own }) => [model, ...figures(own)]),
      { cut: ['MODEL'] },
      room,
    );
  const who = ({ session_id: id = '', name = null }: UsageRow): string => label({ id, name });
  if (by === 'turn') {
    const began = ({ at = 0 }: UsageRow): string => new Date(at).toLocaleString('sv').slice(0, 16);
    return table(
      ['SESSION', 'TURN', 'BEGAN', ...FIGURES, 'ON'],
      rows.map((row) => [who(row), `${row.turn}`, began(row), ...figures(row.own), row.prompt ?? '']),
      { wrap: 'ON', drop: ['CACHED', 'REQUESTS'], cut: ['SESSION'] },
    );
  }
  const placed = treeRows(rows.map((row) => ({ ...row, id: row.session_id ?? '', parent_id: row.parent_id ?? null })));
  const lines = placed.map(({ session: { id, name = null, prompt, own, subtree = own }, branch }) => [
    id,
    branch + nameOf({ name, title: prompt }),
    ...figures(own),
    cost(subtree),
  ]);
  return table(['ID', 'NAME', ...FIGURES, 'WITH SUBTREE'], lines, { cut: ['NAME'] }, room);
}

export function usageTotal(total: Usage): string {
  const [, input, cached, output] = figures(total);
  const { unpriced_requests: unpriced, unconfirmed_tokens: unconfirmed = 0, unconfirmed_usd = 0 } = total;
  return [
    `Total: ${plural(total.requests, 'request')}, ${input} tokens in (${cached} cached), ${output} out, ${dollars(total.usd)}.`,
    unpriced && `The dollars leave out ${plural(unpriced, 'request')} to models with no known price.`,
    unconfirmed > 0 &&
      `Requests that were cut off may have cost up to ${count(unconfirmed)} tokens (${dollars(unconfirmed_usd)}) more.`,
  ]
    .filter(Boolean)
    .join('\n');
}
