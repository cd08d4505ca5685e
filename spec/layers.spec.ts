import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';

/** Lowest first. A folder imports only from those before it, types included. */
const LAYERS = [
  ...[
    'base',
    'records',
    'images',
    'authority',
    'rules',
    'store',
    'state',
    'workspace',
    'setup',
    'instructions',
    'providers',
    'settings',
    'secrets',
    'operations',
  ].map(inLib),
  ...[
    'checks',
    'transcript',
    'web',
    'changes',
    'checkpoints',
    'sandbox',
    'tools',
    'mcp',
    'agents',
    'workflow',
    'hooks',
    'acp',
    'skills',
    'protocol',
    'charts',
    'demo',
  ].map(inLib),
  ...[
    'installation.ts',
    'allocator.ts',
    'snapshot.ts',
    'session',
    'workflow',
    'acp',
    'threads',
    'gateway',
    'requests',
    'services',
    'changes',
    'operations',
  ].map(inActors),
  ...['feed', 'processes', 'pipeline', 'turns', 'supervisor', 'server', 'process', 'client', 'library', 'index.ts'].map(
    inActors,
  ),
  'cli',
];

function inLib(name) {
  return `lib/${name}`;
}

function inActors(name) {
  return `actors/${name}`;
}

const layerOf = (path) => LAYERS.findIndex((layer) => path === layer || path.startsWith(`${layer}/`));
const sources = ['lib', 'actors', 'cli'].flatMap((top) =>
  readdirSync(top, { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => join(top, name)),
);
const imports = sources.flatMap((file) =>
  [...readFileSync(file, 'utf8').matchAll(/(?:from |import\(|import )'(\.[^']+)'/g)].map(([, target]) => ({
    file,
    target: join(dirname(file), target),
  })),
);

test('every source file belongs to a layer', () => {
  assert.equal(
    sources.filter((file) => layerOf(file) === -1),
    [],
  );
});

test('imports between folders run one way', () => {
  assert.ok(imports.length > sources.length, 'the imports were not found');
  const upward = imports.filter(({ file, target }) => layerOf(target) > layerOf(file));
  assert.equal(
    upward.map(({ file, target }) => `${file} imports ${target}`),
    [],
  );
});

test.run();
