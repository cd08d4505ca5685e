import * as assert from 'uvu/assert';
import { until } from '../../../support/workspace.ts';

export const navigation = {
  async 'the filter matches the words of a wait'({ open, page, names }) {
    await open('editor');
    for (const words of ['approval to use shell', 'rm -rf']) {
      await page.getByRole('searchbox').fill(words);
      assert.equal(await names(), ['remover']);
    }
  },

  async 'a row that is selected outside the zoom shows its work'({ w, open, page, row, shows }) {
    const [{ at }] = await w.history('crew');
    await open('crew', `&from=${at}&to=${at + 5}`);
    await page.click(row('remover'));
    await shows('.lanes path.approval');
  },

  async 'a tree folds under "Only trouble"'({ open, page, row, names }) {
    await open('crew', '&only=trouble');
    await page.click(`${row('crew')} .fold`);
    assert.equal(await names(), ['remover', 'crew']);
  },

  async 'Back and Forward lead through the sessions that were selected'({ open, page, row, selected }) {
    await open('editor');
    await page.click(row('remover'));
    await selected('remover');
    await page.goBack();
    await selected('editor');
    await page.goForward();
    await selected('remover');
  },

  async '"Copy link" says that it has'({ page, button }) {
    await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await button('Copy link').click();
    await button('Copied').waitFor();
    assert.is(await page.evaluate('navigator.clipboard.readText()'), page.url());
  },

  async 'a link may name its session, and one past the last event says so'({ debug, page, selected, shows }) {
    await page.goto(`${debug.url}#session=editor&event=999`);
    await selected('editor');
    await shows('.step', 'There is no event 999');
  },

  async 'a name of several sessions offers each, and "and 2 more" opens'({ w, debug, page, button, shows }) {
    const parent = await w.create('twins', { prompt: 'Answer', wait: true });
    for (let n = 0; n < 7; n++) await w.call({ create: { name: 'twin', prompt: 'Answer', wait: false } }, parent);
    // A page that is open may have heard of only one so far, and would settle on that.
    await page.goto('about:blank');
    await page.goto(`${debug.url}#session=twin`);
    await shows('.why', '7 sessions are named twin');
    await button('and 2 more').click();
    await until(async () => (await page.locator('.why .name').count()) === 7);
    await w.call({ lifecycle: { id: parent, action: 'close' } });
    await page.goto(`${debug.url}#session=nobody`);
    await shows('.why', 'There is no session');
  },
};
