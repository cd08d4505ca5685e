/** `brood debug` in a workspace, and Chromium to open it with. */
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { until, type Workspace } from './workspace.ts';

export async function startDebugger(w: Workspace, args = ['--no-open'], env = {}) {
  const running = w.start(['debug', '--json', ...args], { env, timeout: 240_000 });
  await until(() => running.output.stdout.endsWith('\n'), 'the address');
  return { ...running, url: JSON.parse(running.output.stdout).url as string };
}

const DISABLED_FEATURES = [
  // The address bar's pop-ups are pages, which each window loads at the cost of half a second, even when it is headless.
  ...['WebUIOmniboxPopup', 'WebUIOmniboxAimPopup'],
  // This list replaces Playwright's, so these are the ones that it turns off.
  ...['AvoidUnnecessaryBeforeUnloadCheckSync', 'AvoidCorsURLLoaderRestartOnRedirect', 'DestroyProfileOnBrowserClose'],
  ...['HttpsUpgrades', 'HttpsFirstBalancedModeAutoEnable', 'PaintHolding', 'ThirdPartyStoragePartitioning'],
  ...['SuppressFullscreenFromUnfocusedView', 'LensOverlay', 'MediaRouter', 'AimEnabled'],
  ...['OptimizationHints', 'NetworkTimeServiceQuerying', 'PreconnectToSearch'],
];

export async function launchBrowser() {
  const { chromium } = await import('playwright-core');
  const args = [`--disable-features=${DISABLED_FEATURES}`];
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium', args });
}

/** What axe-core finds serious or critical on the page as it is now, one line for each element. */
export async function seriousFindings(page, within = 'html'): Promise<string[]> {
  if (!(await page.evaluate('Boolean(window.axe)')))
    await page.evaluate(readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8'));
  const { violations } = await page.evaluate(`axe.run('${within}', { resultTypes: ['violations'], preload: false })`);
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map(({ target, failureSummary }) => `${id} at ${target}: ${failureSummary}`));
}
