import { execFileSync } from 'node:child_process';
import { mkdirSync, renameSync } from 'node:fs';
import { join, relative } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { scanFor } from '../../../lib/sandbox/scan.ts';
import { folder, put } from '../changes/checkout.ts';

const marker = (entry) => (entry.name === '.env' ? 'hidden' : undefined);
const scan = async (root) => (await scanFor(root, marker)).map(({ path }) => relative(root, path)).sort();

for (const folders of [3, 100, 700]) {
  test(`a secret that was just added, moved or removed is known at once, among ${folders} folders`, async () => {
    const root = folder();
    for (let at = 0; at < folders; at++) mkdirSync(join(root, `p${at}/src/deep`), { recursive: true });
    assert.equal(await scan(root), []);
    for (let round = 0; round < 20; round++) {
      put(root, { 'p1/src/deep/.env': '' });
      assert.equal(await scan(root), ['p1/src/deep/.env']);
      renameSync(join(root, 'p1'), join(root, 'spare'));
      renameSync(join(root, 'p2'), join(root, 'p1'));
      renameSync(join(root, 'spare'), join(root, 'p2'));
      assert.equal(await scan(root), ['p2/src/deep/.env']);
      put(root, { 'p2/src': null });
      mkdirSync(join(root, 'p2/src/deep'), { recursive: true });
      assert.equal(await scan(root), []);
    }
  });
}

test('a secret is known at once when its folder is mounted on a watched one', () => {
  const [root, mounted] = [join(folder(), 'my café'), folder()];
  for (let at = 0; at < 100; at++) mkdirSync(join(root, `p${at}/src/deep`), { recursive: true });
  put(mounted, { '.env': '' });
  const script = `import { execFileSync } from 'node:child_process';
    import { scanFor } from '${new URL('../../../lib/sandbox/scan.ts', import.meta.url)}';
    const [root, mounted] = process.argv.slice(1);
    const scan = () => scanFor(root, ${marker});
    await scan();
    execFileSync('mount', ['--bind', mounted, root + '/p1/src/deep']);
    console.log((await scan())[0]?.path);`;
  const node = [process.execPath, '--import', 'tsx', '--input-type=module', '-e', script, root, mounted];
  const found = execFileSync('unshare', ['--map-root-user', '--mount', ...node], { encoding: 'utf8' });
  assert.is(found, `${root}/p1/src/deep/.env\n`);
});

test('installed packages are searched, again when one is added', async () => {
  const root = folder();
  put(root, { 'node_modules/a/test/.env': '' });
  assert.equal(await scan(root), ['node_modules/a/test/.env']);
  put(root, { 'node_modules/b/.env': '' });
  assert.equal(await scan(root), ['node_modules/a/test/.env', 'node_modules/b/.env']);
});

test.run();
